//! Building and changing strings.

use std::rc::Rc;

use oxc_ast::ast::{TaggedTemplateExpression, TemplateElement, TemplateLiteral};

use super::Walk;
use super::choice::COMPARISONS_PER_STEP;
use super::limits::{MAX_ALTERNATIVES, MAX_TEXT_BYTES};
use super::object::Kind;
use super::scope::ScopeId;
use super::sources::Site;
use super::text::{Fragment, Text};
use super::value::{Value, nth};

/// This many bytes of text count as one step.
pub const BYTES_PER_STEP: usize = 128;
/// Template tags from packages that leave the text as it is.
const PLAIN_TAGS: [&str; 6] = ["sql", "SQL", "raw", "dedent", "stripIndent", "outdent"];

impl<'a> Walk<'a, '_> {
    pub fn literal(&mut self, chars: &str) -> Value<'a> {
        self.spend(chars.len() / BYTES_PER_STEP);
        self.text(chars)
    }

    fn quasi(&mut self, quasi: &TemplateElement<'a>) -> Value<'a> {
        self.literal(quasi.value.cooked.unwrap_or(quasi.value.raw).as_str())
    }

    pub fn template(&mut self, scope: ScopeId, template: &'a TemplateLiteral<'a>) -> Value<'a> {
        let mut text = self.text("");
        for (index, quasi) in template.quasis.iter().enumerate() {
            let fixed = self.quasi(quasi);
            text = if index == 0 {
                fixed
            } else {
                self.concat(&text, &fixed, self.site)
            };
            if let Some(expression) = template.expressions.get(index) {
                let value = self.eval(scope, expression);
                text = self.concat(&text, &value, self.at(scope, expression));
            }
        }
        text
    }

    pub fn tagged(
        &mut self,
        scope: ScopeId,
        tagged: &'a TaggedTemplateExpression<'a>,
    ) -> Value<'a> {
        let tag = self.eval(scope, &tagged.tag);
        if matches!(&tag, Value::Unknown(tag) if PLAIN_TAGS.contains(&tag.name()) && !tag.is_other_database())
        {
            return self.template(scope, &tagged.quasi);
        }
        let strings = tagged
            .quasi
            .quasis
            .iter()
            .map(|quasi| self.quasi(quasi))
            .collect();
        let mut arguments = vec![Value::Object(self.create(Kind::List, strings))];
        arguments.extend(
            tagged
                .quasi
                .expressions
                .iter()
                .map(|expression| self.eval(scope, expression)),
        );
        self.call(&tag, &Value::Undefined, &arguments, self.site)
    }

    /// The value as one or more texts. What is unknown becomes a placeholder at `site`.
    pub fn stringify(&mut self, value: &Value<'a>, site: Site) -> Value<'a> {
        match self.possible(value) {
            text @ Value::Text(_) => text,
            Value::OneOf(all) => {
                // Nobody means to splice in "undefined": the code rules that out in a way that was not followed.
                let meant = all.iter().filter(|(_, value)| !value.is_nullish());
                let texts: Vec<_> = meant
                    .map(|(guard, value)| (guard.clone(), Value::Text(as_text(value, site))))
                    .collect();
                if texts.is_empty() {
                    Text::placeholder(site).into()
                } else {
                    self.one_of(texts)
                }
            }
            value => Value::Text(as_text(&value, site)),
        }
    }

    /// Appends `right`, the value of the expression at `site`, to each of the texts in `left`.
    pub fn concat(&mut self, left: &Value<'a>, right: &Value<'a>, site: Site) -> Value<'a> {
        let lefts = left.alternatives();
        let rights = self.stringify(right, site).alternatives();
        let placeholder = Text::placeholder(site);
        // With too many combinations, each alternative still gets one partner, so that none is lost.
        let is_crowded = lefts.len() * rights.len() > MAX_ALTERNATIVES;
        let mut has_partner = vec![false; rights.len()];
        let mut pairs = Vec::new();
        for (guard, left) in &lefts {
            self.spend(rights.len() / COMPARISONS_PER_STEP);
            let earlier = pairs.len();
            for ((other, right), has_partner) in rights.iter().zip(&mut has_partner) {
                if !(is_crowded && *has_partner && pairs.len() > earlier)
                    && let Some(both) = guard.and(other)
                {
                    *has_partner = true;
                    pairs.push((both, left, as_text(right, site)));
                }
            }
        }
        let mut joined = Vec::new();
        for (guard, left, right) in pairs {
            let mut text = Rc::unwrap_or_clone(as_text(left, site));
            let fits = text.chars.len() + right.chars.len() <= MAX_TEXT_BYTES;
            text.push(if fits { &right } else { &placeholder });
            if !self.spend(1 + text.chars.len() / BYTES_PER_STEP) {
                return placeholder.into();
            }
            joined.push((guard, text.into()));
        }
        if joined.is_empty() {
            placeholder.into()
        } else {
            self.one_of(joined)
        }
    }

    pub fn string_method(
        &mut self,
        text: &Rc<Text>,
        name: &str,
        arguments: &[Value<'a>],
    ) -> Option<Value<'a>> {
        self.spend(text.chars.len() / BYTES_PER_STEP);
        let whole = Value::Text(text.clone());
        let with = |chars: &str| {
            Value::from(Text {
                chars: chars.into(),
                placeholders: text.placeholders.clone(),
                site: text.site,
            })
        };
        let first = nth(arguments, 0);
        Some(match (name, first.as_str()) {
            ("toString" | "valueOf", _) => whole,
            ("trim", _) => with(text.chars.trim()),
            ("trimStart", _) => with(text.chars.trim_start()),
            ("trimEnd", _) => with(text.chars.trim_end()),
            ("toUpperCase", _) => with(&text.chars.to_uppercase()),
            ("toLowerCase", _) => with(&text.chars.to_lowercase()),
            ("concat", _) => arguments
                .iter()
                .fold(whole, |text, more| self.concat(&text, more, self.site)),
            ("startsWith", Some(start)) => {
                let known = text
                    .chars
                    .split(super::PLACEHOLDER)
                    .next()
                    .unwrap_or_default();
                let is_decided = text.placeholders.is_empty()
                    || known.len() >= start.len()
                    || !start.starts_with(known);
                Value::Bool(is_decided.then(|| known.starts_with(start))?)
            }
            ("endsWith", Some(end)) => Value::Bool(text.as_known()?.ends_with(end)),
            ("includes", Some(part)) => Value::Bool(text.as_known()?.contains(part)),
            ("split", _) => self.split(text, &first)?,
            ("replace" | "replaceAll", _) => {
                self.replace(text, &first, &nth(arguments, 1), name == "replaceAll")?
            }
            _ => return None,
        })
    }
}

/// The text of a value that has no alternatives.
pub fn as_text(value: &Value, site: Site) -> Rc<Text> {
    match value {
        Value::Text(text) => text.clone(),
        Value::Unknown(unknown) => Rc::new(match &unknown.supplied {
            Some(chars) => Text::known(chars, site),
            None => Text::from(Fragment {
                site,
                at_runtime: unknown.at_runtime,
                is_number: unknown.is_number,
                is_from_package: unknown.is_from_package,
                setting: unknown.setting.clone(),
            }),
        }),
        _ => value
            .as_key()
            .map_or_else(
                || Text::placeholder(site),
                |chars| Text::known(&chars, site),
            )
            .into(),
    }
}
