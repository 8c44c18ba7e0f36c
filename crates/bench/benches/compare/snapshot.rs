use crate::table::Row;

pub fn rows(_repeats: usize) -> Vec<Row> {
    Vec::new()
}
