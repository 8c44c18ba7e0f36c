//! Reads Prisma's schema, by the names that models and fields have in the database.

use std::collections::{BTreeMap, BTreeSet};

use super::tokens::{self, Language, Statement, Token, list, option, value};
use super::{Content, Schema, Table, table_name};
use crate::definition::DefinedColumn;
use crate::{ColumnType, Definition, Dialect, Key};

const BLOCKS: [&str; 6] = ["datasource", "enum", "generator", "model", "type", "view"];
/// Each scalar, with a type of the same kind as the one that Prisma gives it.
const SCALARS: [(&str, &str); 9] = [
    ("BigInt", "bigint"),
    ("Boolean", "boolean"),
    ("Bytes", "bytea"),
    ("DateTime", "datetime"),
    ("Decimal", "decimal"),
    ("Float", "double precision"),
    ("Int", "integer"),
    ("Json", "json"),
    ("String", "text"),
];

struct Block<'a> {
    kind: &'a str,
    name: &'a str,
    line: u64,
    body: &'a [Statement],
}

struct Field<'a> {
    name: &'a str,
    type_name: &'a str,
    is_list: bool,
    rest: &'a [Token],
}

struct Reader<'a> {
    dialect: Dialect,
    blocks: BTreeMap<&'a str, &'a Block<'a>>,
}

pub fn is_schema(text: &str) -> bool {
    text.lines().any(|line| {
        let head: Vec<&str> = line
            .split_once('{')
            .map_or("", |(head, _)| head)
            .split_whitespace()
            .collect();
        matches!(head.as_slice(), ["model" | "datasource", _])
    })
}

pub fn read(dialect: Dialect, text: &str) -> Schema {
    let mut schema = Schema::default();
    let statements = tokens::statements(text, Language::Prisma).unwrap_or_else(|line| {
        schema.not_understood(line, None);
        Vec::new()
    });
    let blocks = blocks(&statements, &mut schema);
    let types = blocks
        .iter()
        .filter(|block| !matches!(block.kind, "datasource" | "generator"));
    let reader = Reader {
        dialect,
        blocks: types.map(|block| (block.name, block)).collect(),
    };
    let mut join_tables = BTreeSet::new();
    for model in blocks
        .iter()
        .filter(|block| matches!(block.kind, "model" | "view"))
    {
        let in_schema = model.attribute("schema").and_then(argument);
        let name = table_name(
            in_schema,
            model
                .attribute("map")
                .and_then(argument)
                .unwrap_or(model.name),
        );
        let content = reader
            .definition(model)
            .map_or(Content::Unknown, Content::Columns);
        schema.tables.push(Table {
            name,
            line: model.line,
            content,
        });
        for name in model
            .fields()
            .filter_map(|field| reader.join_table(model, &field))
        {
            if join_tables.insert(name.clone()) {
                let content = Content::Columns(Definition::new(dialect));
                schema.tables.push(Table {
                    name: table_name(in_schema, &name),
                    line: model.line,
                    content,
                });
            }
        }
    }
    schema
}

fn blocks<'a>(mut rest: &'a [Statement], schema: &mut Schema) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    while let [head, after @ ..] = rest {
        let ends_block =
            |statement: &Statement| matches!(statement.tokens.last(), Some(Token::Sign('{' | '}')));
        rest = after;
        if let [Token::Word(kind), Token::Word(name), Token::Sign('{')] = head.tokens.as_slice()
            && BLOCKS.contains(&kind.as_str())
            && let Some(length) = after.iter().position(ends_block)
            && after[length].tokens == [Token::Sign('}')]
        {
            blocks.push(Block {
                kind,
                name,
                line: head.line,
                body: &after[..length],
            });
            rest = &after[length + 1..];
        } else {
            schema.not_understood(head.line, None);
        }
    }
    blocks
}

impl Reader<'_> {
    fn definition(&self, model: &Block) -> Option<Definition> {
        let mut definition = Definition::new(self.dialect);
        let mut names = BTreeMap::new();
        for statement in model
            .body
            .iter()
            .filter(|statement| statement.tokens[0] != Token::Sign('@'))
        {
            let field = Field::new(statement)?;
            let Some(column_type) = self.column_type(&field) else {
                continue;
            };
            let name = attribute(field.rest, "map")
                .and_then(argument)
                .unwrap_or(field.name)
                .to_owned();
            if attribute(field.rest, "id").is_some() {
                definition.key = Key::Columns(vec![name.clone()]);
            }
            names.insert(field.name, name.clone());
            definition.columns.push(DefinedColumn {
                name,
                column_type,
                line: statement.line,
            });
        }
        if let Some(key) = model.attribute("id") {
            let columns: Option<_> = list(key)?
                .iter()
                .map(|field| names.get(field.as_str()).cloned())
                .collect();
            definition.key = Key::Columns(columns?);
        }
        Some(definition)
    }

    /// A relation has no column of its own.
    fn column_type(&self, field: &Field) -> Option<ColumnType> {
        let native = match attribute(field.rest, "db") {
            Some([Token::Sign('.'), Token::Word(native), ..]) => Some(native.as_str()),
            _ => None,
        };
        let block = self.blocks.get(field.type_name);
        let sql = match (field.type_name, block.map(|block| block.kind)) {
            (_, Some("model" | "view")) => return None,
            _ if attribute(field.rest, "relation").is_some() => return None,
            ("Unsupported", _) => argument(field.rest).unwrap_or_default(),
            ("DateTime", _) if native.is_some() => native?,
            (name, Some(_)) if !field.is_list => {
                return Some(ColumnType::enumeration(name, block?.labels()));
            }
            (name, Some(_)) => name,
            (name, None) => match SCALARS.iter().find(|(scalar, _)| *scalar == name) {
                Some((_, sql)) => sql,
                None => return Some(ColumnType::undefined(name)),
            },
        };
        Some(ColumnType::new(
            &format!("{sql}{}", if field.is_list { "[]" } else { "" }),
            self.dialect,
        ))
    }

    /// Prisma keeps a table of its own for a relation that is a list on both sides. The other side may be in another
    /// file, and then the table is assumed.
    fn join_table(&self, model: &Block, field: &Field) -> Option<String> {
        let is_scalar = field.type_name == "Unsupported"
            || SCALARS.iter().any(|(name, _)| *name == field.type_name);
        let is_other_side = |other: Field| {
            other.is_list
                && other.type_name == model.name
                && other.relation() == field.relation()
                && (other.name != field.name || field.type_name != model.name)
        };
        let is_many_to_many = field.is_list
            && !is_scalar
            && self
                .blocks
                .get(field.type_name)
                .is_none_or(|other| other.fields().any(is_other_side));
        let (first, second) = (
            model.name.min(field.type_name),
            model.name.max(field.type_name),
        );
        is_many_to_many.then(|| {
            field
                .relation()
                .map_or_else(|| format!("_{first}To{second}"), |name| format!("_{name}"))
        })
    }
}

impl<'a> Block<'a> {
    fn fields(&self) -> impl Iterator<Item = Field<'a>> {
        self.body.iter().filter_map(Field::new)
    }

    /// Returns what follows `@@name`.
    fn attribute(&self, name: &str) -> Option<&'a [Token]> {
        self.body
            .iter()
            .find_map(|statement| match statement.tokens.as_slice() {
                [Token::Sign('@'), Token::Sign('@'), word, rest @ ..] if word.is(name) => {
                    Some(rest)
                }
                _ => None,
            })
    }

    fn labels(&self) -> Vec<String> {
        let label = |statement: &Statement| {
            let [Token::Word(name), rest @ ..] = statement.tokens.as_slice() else {
                return None;
            };
            Some(
                attribute(rest, "map")
                    .and_then(argument)
                    .unwrap_or(name)
                    .to_owned(),
            )
        };
        self.body.iter().filter_map(label).collect()
    }
}

impl<'a> Field<'a> {
    fn new(statement: &'a Statement) -> Option<Self> {
        let [Token::Word(name), Token::Word(type_name), rest @ ..] = statement.tokens.as_slice()
        else {
            return None;
        };
        Some(Self {
            name,
            type_name,
            is_list: rest.first() == Some(&Token::Sign('[')),
            rest,
        })
    }

    fn relation(&self) -> Option<&'a str> {
        attribute(self.rest, "relation").and_then(argument)
    }
}

/// Returns what follows `@name`, up to the next attribute.
fn attribute<'a>(tokens: &'a [Token], name: &str) -> Option<&'a [Token]> {
    let mut attributes = tokens.split(|token| *token == Token::Sign('@')).skip(1);
    attributes.find_map(|attribute| {
        attribute
            .split_first()
            .filter(|(word, _)| word.is(name))
            .map(|(_, rest)| rest)
    })
}

/// Reads `("text")` or `(name: "text")`.
fn argument(tokens: &[Token]) -> Option<&str> {
    value(tokens).or_else(|| value(option(tokens, "name")?))
}
