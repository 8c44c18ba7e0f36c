//! Reads Rails's `schema.rb`, as Active Record and the common gems write it. It runs no Ruby.

use std::collections::BTreeMap;

use super::tokens::{self, Language, Statement, Token, list, option, value};
use super::{Content, Schema, Table, table_name};
use crate::definition::DefinedColumn;
use crate::{ColumnType, Definition, Dialect, Key, Subject};

const HARMLESS_STATEMENTS: &str = "add_check_constraint add_exclusion_constraint add_foreign_key add_index \
    add_unique_constraint create_function create_schema create_sequence create_trigger enable_extension end";
const NOT_COLUMNS: &str =
    "check_constraint exclusion_constraint foreign_key index unique_constraint";
/// Only a file that somebody wrote has these, and they make columns of other names.
const SHORTHANDS: &str = "belongs_to references timestamps";

struct Reader {
    dialect: Dialect,
    schema: Schema,
    enums: BTreeMap<String, Vec<String>>,
}

pub fn is_schema(text: &str) -> bool {
    text.lines()
        .any(|line| line.trim_start().starts_with("ActiveRecord::Schema"))
}

pub fn read(dialect: Dialect, text: &str) -> Schema {
    let mut reader = Reader {
        dialect,
        schema: Schema::default(),
        enums: BTreeMap::new(),
    };
    match tokens::statements(text, Language::Ruby) {
        Ok(statements) => reader.statements(&statements),
        Err(line) => reader.schema.not_understood(line, None),
    }
    // Rails writes this in place of a table that has a type which it does not know.
    for (line, text) in (1..).zip(text.lines()) {
        if let Some((name, _)) = text
            .strip_prefix("# Could not dump table \"")
            .and_then(|rest| rest.split_once('"'))
        {
            reader.schema.tables.push(Table {
                name: qualified(name),
                line,
                content: Content::Unknown,
            });
        }
    }
    reader.schema
}

impl Reader {
    fn statements(&mut self, mut rest: &[Statement]) {
        while let [statement, after @ ..] = rest {
            let word = value(&statement.tokens).unwrap_or_default();
            // A table's block ends at its `end`. A trigger's calls are chained over lines that are indented further.
            let length = match word {
                "create_table" if statement.tokens.iter().any(|token| token.is("do")) => after
                    .iter()
                    .position(|line| line.tokens[0].is("end"))
                    .unwrap_or(after.len()),
                "create_trigger" => after
                    .iter()
                    .take_while(|line| line.indent > statement.indent)
                    .count(),
                _ => 0,
            };
            let (block, after) = after.split_at(length);
            if self.statement(word, statement, block).is_none() {
                self.schema
                    .not_understood(statement.line, Some(format!("{:?}", statement.tokens)));
            }
            rest = after;
        }
    }

    fn statement(&mut self, word: &str, statement: &Statement, block: &[Statement]) -> Option<()> {
        let arguments = &statement.tokens[1..];
        let content = match word {
            "create_table" => self
                .definition(statement, block)
                .map_or(Content::Unknown, Content::Columns),
            "create_view" => Content::Query(format!("{arguments:?}")),
            "create_enum" => {
                self.enums
                    .insert(value(arguments)?.to_owned(), list(arguments)?);
                return Some(());
            }
            _ => return (word == "ActiveRecord" || is_in(HARMLESS_STATEMENTS, word)).then_some(()),
        };
        self.schema.tables.push(Table {
            name: qualified(value(arguments)?),
            line: statement.line,
            content,
        });
        Some(())
    }

    fn definition(&self, table: &Statement, block: &[Statement]) -> Option<Definition> {
        let mut definition = Definition::new(self.dialect);
        let options = &table.tokens;
        let id_type = match option(options, "id") {
            Some([Token::Sign('{'), id @ ..]) => option(id, "type").and_then(value),
            id => id.and_then(value),
        };
        match option(options, "primary_key") {
            Some(key @ [Token::Sign('[' | '%'), ..]) => definition.key = Key::Columns(list(key)?),
            _ if id_type == Some("false") => {}
            key => {
                let name = key.map_or(Some("id"), value)?.to_owned();
                definition.key = Key::Columns(vec![name.clone()]);
                let column_type = self.column_type(id_type.unwrap_or("bigint"), &[]);
                definition.columns.push(DefinedColumn {
                    name,
                    column_type,
                    line: table.line,
                });
            }
        }
        for statement in block {
            let [
                Token::Word(_),
                Token::Sign('.'),
                Token::Word(method),
                arguments @ ..,
            ] = &*statement.tokens
            else {
                return None;
            };
            let type_name = match method.as_str() {
                method if is_in(NOT_COLUMNS, method) => continue,
                method if is_in(SHORTHANDS, method) => return None,
                "column" => value(arguments.split(|token| *token == Token::Sign(',')).nth(1)?)?,
                "virtual" => value(option(arguments, "type")?)?,
                method => method,
            };
            // Several names on a line are also only in a file that somebody wrote.
            if method != "column" && matches!(arguments, [_, Token::Sign(','), Token::Text(_), ..])
            {
                return None;
            }
            let name = value(arguments)?.to_owned();
            if method == "primary_key"
                || option(arguments, "primary_key").and_then(value) == Some("true")
            {
                definition.key = Key::Columns(vec![name.clone()]);
            }
            let column_type = self.column_type(type_name, arguments);
            definition.columns.push(DefinedColumn {
                name,
                column_type,
                line: statement.line,
            });
        }
        Some(definition)
    }

    fn column_type(&self, name: &str, options: &[Token]) -> ColumnType {
        if option(options, "array").and_then(value) == Some("true") {
            return ColumnType::new(&format!("{name}[]"), self.dialect);
        }
        if let Some(name) = option(options, "enum_type")
            .or_else(|| option(options, "as"))
            .and_then(value)
            && let Some(labels) = self.enums.get(name)
        {
            return ColumnType::enumeration(name, labels.clone());
        }
        let sql = match name {
            "string" => "varchar",
            "primary_key" | "unsigned_integer" | "unsigned_bigint" => "bigint",
            name => name,
        };
        ColumnType::new(sql, self.dialect)
    }
}

fn qualified(name: &str) -> Subject {
    match name.split_once('.') {
        Some((schema, table)) => table_name(Some(schema), table),
        None => table_name(None, name),
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}
