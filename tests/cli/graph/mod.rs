//! The graph and its loaders, as the commands show them.
