//! Judges what a change at the source would break.
