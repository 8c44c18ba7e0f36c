//! What an expression is known to be.

use std::rc::Rc;

use super::guard::Guard;
use super::object::ObjectId;
use super::sources::FileId;
use super::text::Text;
use super::{PLACEHOLDER, Setting, Walk};

#[derive(Clone)]
pub enum Value<'a> {
    Undefined,
    Null,
    /// A list item that was never added, or the result of a lookup that found nothing.
    Absent,
    Bool(bool),
    Number(f64),
    Text(Rc<Text>),
    /// An object, list, function or class.
    Object(ObjectId),
    Namespace(FileId),
    Unknown(Rc<Unknown<'a>>),
    /// The value is one of two or more alternatives, none of which is a `OneOf`.
    OneOf(Rc<[Alternative<'a>]>),
}

pub type Alternative<'a> = (Guard, Value<'a>);

#[derive(Clone, Default)]
pub struct Unknown<'a> {
    pub id: u64,
    /// It depends on the request, the user or the data, so `--var` must not fill it.
    pub at_runtime: bool,
    pub is_number: bool,
    /// The environment variable that it is, or is made from.
    pub setting: Option<Rc<Setting>>,
    /// The package or global that it came out of.
    pub origin: &'a str,
    /// It came out of a package's code, and not out of the language, React or Next.js.
    pub is_from_package: bool,
    /// The name under which it was imported or read.
    pub name: Option<Rc<str>>,
    /// What `--var` gives for a name that it went by.
    pub supplied: Option<Rc<str>>,
    /// What was passed to the foreign call that made it, which may be a wrapper or a configured client.
    pub made_from: Option<Rc<[Value<'a>]>>,
}

impl<'a> Value<'a> {
    pub fn is_nullish(&self) -> bool {
        matches!(self, Self::Undefined | Self::Null | Self::Absent)
    }

    /// Whether every alternative is a number, known or not.
    pub fn is_number(&self) -> bool {
        match self {
            Self::Number(_) => true,
            Self::Unknown(unknown) => unknown.is_number,
            Self::OneOf(all) => all.iter().all(|(_, value)| value.is_number()),
            _ => false,
        }
    }

    /// Whether any alternative is a text that passes the test.
    pub fn has_text(&self, test: fn(&str) -> bool) -> bool {
        match self {
            Self::Text(text) => test(&text.chars),
            Self::OneOf(all) => all.iter().any(|(_, value)| value.has_text(test)),
            _ => false,
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::OneOf(all) => all.len(),
            _ => 1,
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Undefined | Self::Null | Self::Absent => Some(false),
            Self::Bool(value) => Some(*value),
            Self::Number(number) => Some(*number != 0.0 && !number.is_nan()),
            Self::Text(text) if text.chars.chars().any(|c| c != PLACEHOLDER) => Some(true),
            Self::Text(text) => text.chars.is_empty().then_some(false),
            Self::Object(_) | Self::Namespace(_) => Some(true),
            Self::Unknown(_) | Self::OneOf(_) => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => text.as_known(),
            _ => None,
        }
    }

    /// The property that this value names, if that is known.
    pub fn as_key(&self) -> Option<String> {
        match self {
            Self::Number(number) => Some(number.to_string()),
            Self::Bool(value) => Some(value.to_string()),
            _ => self.as_str().map(String::from),
        }
    }

    pub fn alternatives(&self) -> Vec<Alternative<'a>> {
        match self {
            Self::OneOf(alternatives) => alternatives.to_vec(),
            _ => vec![(Guard::default(), self.clone())],
        }
    }

    /// Whether the two are interchangeable.
    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Undefined, Self::Undefined)
            | (Self::Null, Self::Null)
            | (Self::Absent, Self::Absent) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => {
                a.chars == b.chars && a.placeholders == b.placeholders
            }
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Namespace(a), Self::Namespace(b)) => a == b,
            (Self::Unknown(a), Self::Unknown(b)) => a.id == b.id,
            _ => false,
        }
    }
}

impl From<Text> for Value<'_> {
    fn from(text: Text) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<Unknown<'a>> for Value<'a> {
    fn from(unknown: Unknown<'a>) -> Self {
        Self::Unknown(unknown.into())
    }
}

/// The argument at `index`, which is undefined if it was left out.
pub fn nth<'a>(values: &[Value<'a>], index: usize) -> Value<'a> {
    values.get(index).cloned().unwrap_or(Value::Undefined)
}

impl<'a> Walk<'a, '_> {
    /// A new value that only the running app knows.
    pub fn runtime(&mut self) -> Value<'a> {
        Unknown {
            id: self.tick(),
            at_runtime: true,
            ..Unknown::default()
        }
        .into()
    }

    /// Returns a new number that only the running app knows.
    pub fn number(&mut self) -> Value<'a> {
        Unknown {
            id: self.tick(),
            at_runtime: true,
            is_number: true,
            ..Unknown::default()
        }
        .into()
    }

    pub fn text(&self, chars: &str) -> Value<'a> {
        Text::known(chars, self.site).into()
    }
}
