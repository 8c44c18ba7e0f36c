//! Notices SQL that a package makes. Its tables cannot be read off the app's code, so it is reported.

use super::query::other_database_in;
use super::text::Text;
use super::value::{Unknown, Value};
use super::{PLACEHOLDER, Walk};

/// These packages build statements and can run them on any database, Snowflake included.
const BUILDERS: [&str; 4] = ["knex", "kysely", "sequelize", "typeorm"];
/// A builder's method whose name starts with one of these is part of a statement.
const CLAUSES: [&str; 8] = [
    "del", "find", "first", "insert", "merge", "select", "update", "where",
];
/// A package's function with one of these names gives values, and not a query.
const GIVING_VALUES: [&str; 2] = ["escape", "join"];

impl Unknown<'_> {
    /// Whether a call of this function may return a query.
    pub fn may_build_sql(&self) -> bool {
        self.is_from_package && !GIVING_VALUES.contains(&self.name())
    }
}

impl<'a> Walk<'a, '_> {
    /// Reports a statement that is made with a builder. Returns the origin of the call's result, which is another
    /// database if the call sets the builder up for one.
    pub fn builder_call(&mut self, callee: &Unknown<'a>, arguments: &[Value<'a>]) -> &'a str {
        if !BUILDERS.contains(&callee.origin) {
            return callee.origin;
        }
        if CLAUSES.iter().any(|start| callee.name().starts_with(start)) {
            let message = format!(
                "the SQL that {} builds is not traced; if it runs on Snowflake, write it out",
                callee.origin
            );
            self.sources.report(self.site, message, false);
            self.reached.has_unknown_sql = true;
        }
        let dialect_class = callee.name().strip_suffix("Dialect");
        let mut database = dialect_class.and_then(other_database_in);
        for argument in arguments {
            database = database.or_else(|| self.dialect(argument));
        }
        database.unwrap_or(callee.origin)
    }

    /// Finds another database in a connection's URL, or in options such as `{client: "pg"}`.
    fn dialect(&self, argument: &Value<'a>) -> Option<&'static str> {
        match argument {
            Value::Text(url) => other_database_in(url.chars.split_once("://")?.0),
            Value::Object(id) => ["client", "dialect", "type"]
                .iter()
                .find_map(|option| match self.objects[*id].field(option)? {
                    Value::Text(name) => other_database_in(&name.chars),
                    Value::Unknown(dialect) => other_database_in(dialect.origin),
                    _ => None,
                }),
            _ => None,
        }
    }

    /// Reports what a package returned where a subquery fits. The SQL's analysis takes it for a list of values.
    pub fn report_built_subqueries(&mut self, sql: &Text) {
        let parts: Vec<_> = sql.chars.split(PLACEHOLDER).map(str::trim).collect();
        for (fragment, around) in sql.placeholders.iter().zip(parts.windows(2)) {
            let [before, after] = around else { continue };
            let last_word = before.rsplit(char::is_whitespace).next();
            let fits_subquery = (before.ends_with('(') && after.starts_with(')'))
                || last_word.is_some_and(|word| word.eq_ignore_ascii_case("IN"));
            if fragment.is_from_package && !fragment.is_number && fits_subquery {
                let message = format!(
                    "`{}` comes from a package and may be a subquery; write it out, or use binds for its values",
                    self.sources.quote(fragment.site)
                );
                self.sources.report(fragment.site, message, false);
                self.reached.has_unknown_sql = true;
            }
        }
    }
}
