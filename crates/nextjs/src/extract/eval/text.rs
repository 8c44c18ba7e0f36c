//! A string of which some fragments may be unknown.

use std::ops::Range;
use std::rc::Rc;

use super::sources::Site;
use super::{PLACEHOLDER, Setting};

#[derive(Clone)]
pub struct Text {
    pub chars: String,
    /// There is one for each [`PLACEHOLDER`], in order.
    pub placeholders: Vec<Fragment>,
    /// The text begins at this site.
    pub site: Site,
}

/// What is known of an unknown part of a text.
#[derive(Clone, PartialEq)]
pub struct Fragment {
    /// The expression that gave it.
    pub site: Site,
    pub at_runtime: bool,
    pub is_number: bool,
    pub is_from_package: bool,
    pub setting: Option<Rc<Setting>>,
}

impl From<Fragment> for Text {
    fn from(fragment: Fragment) -> Self {
        Self {
            chars: PLACEHOLDER.into(),
            site: fragment.site,
            placeholders: vec![fragment],
        }
    }
}

impl Text {
    pub fn known(chars: &str, site: Site) -> Self {
        // The app's own U+FFFC must not pass for a placeholder.
        Self {
            chars: chars.replace(PLACEHOLDER, "\u{FFFD}"),
            placeholders: Vec::new(),
            site,
        }
    }

    pub fn placeholder(site: Site) -> Self {
        Self::from(Fragment {
            site,
            at_runtime: true,
            is_number: false,
            is_from_package: false,
            setting: None,
        })
    }

    pub fn as_known(&self) -> Option<&str> {
        self.placeholders.is_empty().then_some(&self.chars)
    }

    pub fn is_wholly_unknown(&self) -> bool {
        !self.placeholders.is_empty()
            && self
                .chars
                .chars()
                .all(|c| c == PLACEHOLDER || c.is_whitespace())
    }

    pub fn push(&mut self, other: &Self) {
        self.chars.push_str(&other.chars);
        self.placeholders.extend_from_slice(&other.placeholders);
    }

    /// Returns the parts around the separators, which are in order and hold no placeholder.
    pub fn split_at(&self, separators: &[Range<usize>]) -> Vec<Self> {
        let starts = std::iter::once(0).chain(separators.iter().map(|separator| separator.end));
        let ends = separators
            .iter()
            .map(|separator| separator.start)
            .chain([self.chars.len()]);
        let mut fragments = self.placeholders.iter().cloned();
        let part = |(start, end)| {
            let chars = self.chars.get(start..end).unwrap_or_default();
            Self {
                chars: chars.into(),
                placeholders: fragments
                    .by_ref()
                    .take(chars.matches(PLACEHOLDER).count())
                    .collect(),
                site: self.site,
            }
        };
        starts.zip(ends).map(part).collect()
    }

    /// Writes `1` for each unknown number that is not a part of a name, since its value changes no lineage.
    pub fn with_sample_numbers(&self) -> Self {
        let is_name =
            |c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '.' | '"' | PLACEHOLDER);
        let mut parts = self.chars.split(PLACEHOLDER).peekable();
        let mut text = Self::known(parts.next().unwrap_or_default(), self.site);
        for fragment in &self.placeholders {
            let after = parts.next().unwrap_or_default();
            let touches_name = text.chars.ends_with(is_name)
                || after.starts_with(is_name)
                || (after.is_empty() && parts.peek().is_some());
            if fragment.is_number && !touches_name {
                text.chars.push('1');
            } else {
                text.push(&fragment.clone().into());
            }
            text.chars.push_str(after);
        }
        text
    }
}
