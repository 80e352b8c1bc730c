//! An embeddable MeshKore relay: clusters, the live Wall and boards
