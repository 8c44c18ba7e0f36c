//! Reads the net changes, or the whole schema, off the tables' histories.

use std::collections::BTreeMap;

use super::{Mark, NetEffect, Report, Shape, Table};
use crate::{Change, ChangeKind, Definition, Feed, Key, SourceFile, Subject};

impl NetEffect {
    pub fn changes(&self, files: &[SourceFile]) -> Vec<Change> {
        let copies = self.copies();
        let mut reports = self.reports.clone();
        reports.extend(self.feeds.reports());
        for (index, table) in self.tables.iter().enumerate() {
            reports.extend(self.table_reports(index, table, copies.get(&index).copied()));
        }
        reports.extend(self.tables.iter().filter_map(|table| self.backup(table)));
        reports.sort_by_key(|(mark, ..)| (mark.file, mark.line));
        let mut changes: Vec<Change> = reports
            .into_iter()
            .map(|(mark, kind, subject)| Change {
                file: files[mark.file].name.to_owned(),
                line: mark.line,
                kind,
                subject,
                accepted: mark.accepted,
            })
            .collect();
        changes.dedup();
        changes
    }

    /// Returns each table and view that the steps create and leave: its name, its line, its columns, and its query.
    pub fn created(
        &self,
    ) -> impl Iterator<Item = (&Subject, u64, Option<Definition>, Option<&str>)> {
        self.tables.iter().filter_map(|table| {
            let query = match &table.shape {
                Shape::View(text) => Some(text.as_str()),
                _ => None,
            };
            Some((
                table.now.as_ref()?,
                table.created.as_ref()?.line,
                self.definition(table),
                query,
            ))
        })
    }

    fn definition(&self, table: &Table) -> Option<Definition> {
        (table.shape == Shape::Listed).then(|| Definition {
            dialect: self.names.dialect,
            columns: table.columns.listed(),
            key: table.key.last().unwrap_or(Key::NONE),
        })
    }

    /// For each table whose rows are copied into a table with a new name, returns that name.
    fn copies(&self) -> BTreeMap<usize, &Subject> {
        let mut copies = BTreeMap::new();
        for table in self.tables.iter().filter(|table| table.created.is_some()) {
            let Some(name) = &table.now else { continue };
            for source in &table.filled_from {
                let was = self.tables[*source].was.as_ref();
                if was.is_some_and(|was| self.names.address(was) != self.names.address(name)) {
                    copies.entry(*source).or_insert(name);
                }
            }
        }
        copies
    }

    /// Reports a new table that holds every column of one that stays where it is.
    fn backup(&self, copy: &Table) -> Option<Report> {
        let (source, mark) = copy.copy_of.as_ref().filter(|_| copy.created.is_some())?;
        let source = Some(&self.tables[*source]).filter(|source| source.moved.is_none())?;
        Some((
            mark.clone(),
            ChangeKind::Copied {
                to: copy.now.clone()?,
            },
            Some(source.was.clone()?),
        ))
    }

    fn table_reports(&self, index: usize, table: &Table, copy: Option<&Subject>) -> Vec<Report> {
        let Some(was) = &table.was else {
            return Vec::new();
        };
        let mut reports = Vec::new();
        if let Some(mark) = table.created.as_ref().filter(|_| table.must_be_new) {
            reports.push((mark.clone(), ChangeKind::Created, Some(was.clone())));
        }
        let own_edits = match table.shape {
            Shape::Like(model) if model != index => Vec::new(),
            _ => edits(table, None),
        };
        let heir = self.holder(was);
        let is_back =
            heir == Some(index) && table.now.as_ref().is_some_and(|now| now.table == was.table);
        let Some(mark) = table.moved.as_ref().filter(|_| !is_back) else {
            reports.extend(own_edits);
            return reports;
        };
        let report = |kind| (mark.clone(), kind, Some(mark.table.clone()));
        let heir = heir
            .filter(|heir| *heir != index)
            .map(|heir| &self.tables[heir]);
        let heir = heir.filter(|heir| {
            let is_view = matches!(heir.shape, Shape::View(_));
            heir.is_certain
                && (is_view || heir.created.is_none() || heir.filled_from.contains(&index))
        });
        match (heir, &table.now) {
            (None, None) => reports.push(report(ChangeKind::Dropped)),
            (None, Some(to)) => {
                reports.push(report(ChangeKind::Renamed { to: to.clone() }));
                reports.extend(own_edits);
                return reports;
            }
            (Some(heir), _) if heir.shape == Shape::Like(index) => {
                reports.extend(edits(heir, Some(mark)))
            }
            (Some(heir), _) => {
                reports.push(report(
                    self.definition(heir)
                        .map_or(ChangeKind::Replaced, ChangeKind::Redefined),
                ));
            }
        }
        if let Some(unlogged) = heir.and_then(|heir| heir.unlogged.clone()) {
            let kind = ChangeKind::FeedCut {
                feed: Feed::Unlogged,
                spared: Vec::new(),
            };
            reports.push((unlogged, kind, Some(mark.table.clone())));
        }
        if let Some(to) = table.now.as_ref().or(copy) {
            reports.push(report(ChangeKind::Copied { to: to.clone() }));
        }
        reports
    }
}

/// The edits of a copy that stands in for a table are reported under that table's name.
fn edits(table: &Table, replaced: Option<&Mark>) -> Vec<Report> {
    let name = |mark: &Mark| replaced.unwrap_or(mark).table.clone();
    let mut reports = table
        .columns
        .reports(&name, table.key.last().is_some(), replaced.is_some());
    reports.extend(table.key.changes(replaced.is_some()).map(|(key, mark)| {
        (
            mark.clone(),
            ChangeKind::KeyChanged { to: key.clone() },
            Some(name(mark)),
        )
    }));
    reports
}
