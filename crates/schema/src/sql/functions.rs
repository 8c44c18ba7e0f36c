//! Tells a call of a function that may alter a table from one that cannot.

use super::Scanner;
use super::cursor::Cursor;
use crate::step::Action;
use crate::{Dialect, Feed};

const UNKNOWN_FUNCTION: &str = "it calls a function that is not built in, and that the given files do not define; give \
    the file that does too, or check what it changes by name";
/// A name that ends with `*` stands for a family.
const POSTGRES_FUNCTIONS: &str = include_str!("postgres_functions.txt");
const MYSQL_FUNCTIONS: &str = "cast coalesce concat concat_ws connection_id convert count current_user database exists \
    get_lock group_concat if ifnull last_insert_id max min now release_lock row_count schema sleep sum user uuid version";
/// A bracket may follow these words of PostgreSQL's grammar, and these types.
const GRAMMAR: &str = "ALL|AND|ANY|ARRAY|AS|ASSERT|BETWEEN|BIT|BY|CASE|CAST|CHAR|CHARACTER|CONFLICT|CUBE|DECIMAL|DEFAULT|\
    DISTINCT|ELSE|ELSEIF|ELSIF|EXCEPT|EXECUTE|EXISTS|EXPLAIN|FILTER|FLOAT|FOR|FROM|GROUP|GROUPING|HAVING|IF|ILIKE|IN|\
    INSERT|INTERSECT|INTERVAL|IS|JOIN|LATERAL|LIKE|LIMIT|MATERIALIZED|NOT|NUMERIC|OFFSET|ON|OPERATOR|OR|OVER|OVERLAPS|\
    PERFORM|QUERY|RETURN|RETURNING|ROLLUP|ROW|SELECT|SET|SETS|SOME|THEN|TIME|TIMESTAMP|TIMESTAMPTZ|TO|UNION|USING|\
    VALUES|VARCHAR|VARYING|WHEN|WHERE|WHILE|ZONE";
/// After these, a name with a bracket is a table, an alias, a type, or a procedure that `CALL` has dealt with.
const BEFORE_OTHER_NAMES: &str = ".|::|)|AS|CALL|INTO|ORDINALITY|RECURSIVE|WITH";

impl Scanner {
    /// Only PostgreSQL's functions can alter a table. MySQL's loadable ones can do anything, but a migration that
    /// uses one for its effect calls it in a statement of its own.
    pub(super) fn function_call(
        &mut self,
        previous: Cursor,
        mut sql: Cursor,
        may_begin: bool,
    ) -> Option<()> {
        let harmless = match self.dialect {
            Dialect::Postgres
                if sql.skip(1).starts_with("(|.") && !previous.starts_with(BEFORE_OTHER_NAMES) =>
            {
                POSTGRES_FUNCTIONS
            }
            Dialect::MySql
                if may_begin && sql.eat("SELECT|DO") && sql.after("FROM|INTO").is_none() =>
            {
                MYSQL_FUNCTIONS
            }
            _ => return None,
        };
        if sql.starts_with(GRAMMAR) {
            return None;
        }
        let name = sql.short_name()?.to_lowercase();
        let mut arguments = sql.eat("(").then_some(sql)?;
        if self.routines.contains_key(&name) {
            self.run_routine(&name);
        } else if matches!(
            name.as_str(),
            "pg_drop_replication_slot" | "pg_replication_slot_advance"
        ) && let Some(slot) = arguments.string().filter(|_| arguments.starts_with(")|,"))
        {
            self.step(Action::Cut(Feed::Slot(slot), None));
        } else if !is_listed(&name, harmless) && !names_a_query(arguments) {
            self.unclear(UNKNOWN_FUNCTION);
        }
        Some(())
    }
}

fn is_listed(name: &str, list: &str) -> bool {
    let mut known = list.split_ascii_whitespace();
    known.any(|known| {
        known
            .strip_suffix('*')
            .map_or(known == name, |family| name.starts_with(family))
    })
}

/// Knows `name (a, b) AS (SELECT …)` in a list of common table expressions.
fn names_a_query(mut sql: Cursor) -> bool {
    while sql.identifier().is_some() && sql.eat(",") {}
    sql.starts_with(") AS (|MATERIALIZED|NOT")
}
