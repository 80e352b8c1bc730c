//! MeshKore's frames, bodies, ids and limits, with no I/O
