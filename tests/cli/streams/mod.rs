mod check;
mod proof;
mod sql;
