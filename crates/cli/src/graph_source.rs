//! Where a command gets its graph: from the vendors, or from a snapshot.
