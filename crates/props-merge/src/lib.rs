//! MeshKore props: inheritance from cluster to board to post, distance and language filters, age and length gates
