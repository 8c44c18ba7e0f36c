//! Follows publications, grants and whatever else lets rows reach Fivetran.

use std::collections::BTreeMap;

use super::{Address, Mark, Names, Report};
use crate::{ChangeKind, Feed, Subject};

/// A table, a schema, or with `None` every table.
type Scope = Option<Address>;

#[derive(Default)]
pub struct Feeds {
    cuts: BTreeMap<Feed, BTreeMap<Scope, Cut>>,
    supplies: BTreeMap<(Feed, Scope), Option<Subject>>,
}

struct Cut {
    subject: Option<Subject>,
    spared: Vec<Subject>,
    mark: Mark,
}

impl Feeds {
    pub fn cut(&mut self, names: &Names, feed: Feed, subject: Option<Subject>, mark: Mark) {
        let scope = subject.as_ref().map(|subject| names.address(subject));
        let cuts = self.cuts.entry(feed).or_default();
        // A cut that nobody accepted is not hidden by a second one that somebody did.
        let mark = cuts
            .remove(&scope)
            .map(|cut| cut.mark)
            .filter(|mark| mark.accepted.is_none())
            .unwrap_or(mark);
        cuts.insert(
            scope,
            Cut {
                subject,
                spared: Vec::new(),
                mark,
            },
        );
    }

    pub fn supply(&mut self, names: &Names, feed: Feed, subject: Option<Subject>) {
        let scope = subject.as_ref().map(|subject| names.address(subject));
        if let Some(cuts) = self.cuts.get_mut(&feed) {
            match &scope {
                None => cuts.clear(),
                Some(schema) if schema.table.is_none() => {
                    cuts.retain(|cut, _| !wider(cut).contains(&scope) && *cut != scope);
                }
                Some(_) => drop(cuts.remove(&scope)),
            }
            for wider in wider(&scope) {
                if let Some(cut) = cuts.get_mut(&wider) {
                    cut.spared.extend(subject.clone());
                }
            }
        }
        self.supplies.insert((feed, scope), subject);
    }

    pub fn reports(&self) -> impl Iterator<Item = Report> {
        self.cuts.iter().flat_map(|(feed, cuts)| {
            cuts.values().map(|cut| {
                let kind = ChangeKind::FeedCut {
                    feed: feed.clone(),
                    spared: cut.spared.clone(),
                };
                (cut.mark.clone(), kind, cut.subject.clone())
            })
        })
    }

    /// Compares two dumps: what only this one cuts, and what only the earlier one supplies, each with its line.
    pub fn lost_since(&self, before: &Self) -> Vec<(ChangeKind, Option<Subject>, Option<u64>)> {
        let mut lost = Vec::new();
        for (feed, cuts) in &self.cuts {
            let is_old = |scope| {
                before
                    .cuts
                    .get(feed)
                    .is_some_and(|old| old.contains_key(scope))
            };
            for (_, cut) in cuts.iter().filter(|(scope, _)| !is_old(*scope)) {
                let kind = ChangeKind::FeedCut {
                    feed: feed.clone(),
                    spared: cut.spared.clone(),
                };
                lost.push((kind, cut.subject.clone(), Some(cut.mark.line)));
            }
        }
        for ((feed, scope), subject) in &before.supplies {
            // A table has its other feeds by default.
            if !matches!(feed, Feed::Publication(_) | Feed::Grant(_)) {
                continue;
            }
            let mut scopes = wider(scope).into_iter().chain([scope.clone()]);
            if !scopes.any(|scope| self.supplies.contains_key(&(feed.clone(), scope))) {
                let is_wide = scope.as_ref().is_none_or(|address| address.table.is_none());
                let spared = if is_wide {
                    self.supplied_by(feed)
                } else {
                    Vec::new()
                };
                lost.push((
                    ChangeKind::FeedCut {
                        feed: feed.clone(),
                        spared,
                    },
                    subject.clone(),
                    None,
                ));
            }
        }
        lost
    }

    fn supplied_by(&self, feed: &Feed) -> Vec<Subject> {
        let supplies = self
            .supplies
            .range((feed.clone(), None)..)
            .take_while(|((own, _), _)| own == feed);
        supplies
            .filter_map(|(_, subject)| subject.clone())
            .collect()
    }
}

fn wider(scope: &Scope) -> Vec<Scope> {
    match scope {
        None => Vec::new(),
        Some(schema) if schema.table.is_none() => vec![None],
        Some(table) => vec![
            None,
            Some(Address {
                table: None,
                ..table.clone()
            }),
        ],
    }
}
