//! Waiting is not failing.
