//! Loads the uses of every column of many tables, without a query for each.
//!
//! The history and the views' texts say which columns most links carry. Snowflake's lineage is asked about single
//! columns only as far as a budget of statements goes, and first where nothing else tells.

use std::collections::BTreeSet;

use super::lineage::Question;
use super::live::Live;
use super::walk::mark_writers;
use crate::get_lineage::MAX_DISTANCE;
use crate::{Connection, Direction, Graph, Node, ObjectId, Scope, Via};

/// The statements that are run once, whatever the number of tables, come to no more than this.
const ACCOUNT_STATEMENTS: usize = 15;
/// However few the tables, this many queries may be spent on what nothing else tells.
const MIN_NEEDED_QUERIES: usize = 135;
/// However few the tables, this many may be spent on confirming what the history and the views say.
const MIN_CONFIRMING_QUERIES: usize = 25;

impl Live<'_> {
    pub async fn survey(&mut self, graph: &mut Graph, tables: &[ObjectId]) {
        if tables.is_empty() {
            return;
        }
        self.usage(graph).await;
        self.written_columns(graph).await;
        let wholes = Vec::from_iter(tables.iter().map(|table| Node::whole(table)));
        self.walk(graph, &wholes, Direction::Downstream).await;
        self.catalog_downstream(graph, tables).await;

        let share = (tables.len() * 3 / 2).saturating_sub(ACCOUNT_STATEMENTS);
        let [needed, confirming] = [MIN_NEEDED_QUERIES, MIN_CONFIRMING_QUERIES]
            .map(|least| self.options.max_queries.unwrap_or(share.max(least)));
        let (written, unwritten): (Vec<_>, Vec<_>) =
            (tables.iter().cloned()).partition(|table| self.written_by_others.contains(table));
        self.find_writers(graph, &written).await;

        let is_by_table = |next: &[Via]| next.contains(&Via::Table);
        let left_out = self.ask_columns(graph, tables, needed, is_by_table).await;
        if left_out > 0 {
            graph.notes.insert(format!(
                "To save statements, the dependents of {left_out} of the tables are known only by table, so each of \
                 their columns counts as used; give a --max-queries above {needed} to trace them."
            ));
        }
        self.ask_columns(graph, tables, confirming, <[Via]>::is_empty)
            .await;
        let room = confirming.saturating_sub(self.queries).min(unwritten.len());
        let (within, beyond) = unwritten.split_at(room);
        self.find_writers(graph, within).await;
        let mut beyond = beyond.to_vec();
        beyond.retain(|table| !graph.object(table).is_missing);
        self.link_external(graph, &beyond, Direction::Upstream)
            .await;
        mark_writers(graph, &beyond);
    }

    /// Asks about the columns whose next steps are in doubt, table by table while the budget lasts. Returns the number
    /// of tables that did not fit.
    async fn ask_columns(
        &mut self,
        graph: &mut Graph,
        tables: &[ObjectId],
        budget: usize,
        is_in_doubt: fn(&[Via]) -> bool,
    ) -> usize {
        let direction = Direction::Downstream;
        let mut room = budget.saturating_sub(self.queries);
        let (mut questions, mut left_out) = (Vec::new(), 0);
        for table in tables
            .iter()
            .filter(|it| !graph.object(it).feeds.is_empty())
        {
            let columns = graph.object(table).columns.keys();
            let nodes = (columns.filter(|column| !column.starts_with("_FIVETRAN_")))
                .map(|column| Node::column(table, column))
                .filter(|node| !self.is_settled(graph, node, direction))
                .filter(|node| {
                    is_in_doubt(&Vec::from_iter(graph.next(node, direction).into_values()))
                });
            let nodes = Vec::from_iter(nodes);
            match room.checked_sub(nodes.len()) {
                Some(left) => room = left,
                None => {
                    left_out += 1;
                    continue;
                }
            }
            questions.extend(nodes.into_iter().map(|node| Question {
                node,
                direction,
                max_distance: MAX_DISTANCE,
            }));
        }
        self.ask(graph, questions).await;
        left_out
    }
}

/// Returns the tables that the connections load, and those in their schemas that may be frozen while still in use.
pub fn landing_tables(graph: &Graph, wanted: &dyn Fn(&Connection) -> bool) -> Vec<ObjectId> {
    let mut tables = BTreeSet::new();
    for connection in graph.connections.iter().filter(|it| wanted(it)) {
        tables.extend(connection.loaded_tables().map(|(_, id)| id));
        let neighbours = connection
            .target_schemas
            .iter()
            .flat_map(|it| graph.objects_in(it));
        for (id, object) in neighbours {
            let is_used =
                !(object.reads.is_empty() && object.feeds.is_empty() && object.shares.is_empty());
            if is_used && object.created_at.is_some() && !object.is_view() {
                tables.insert(id);
            }
        }
    }
    tables.into_iter().cloned().collect()
}

/// What is passed on should not list the rest of the account.
pub fn keep_what_is_fed(graph: &mut Graph, wanted: &dyn Fn(&Connection) -> bool) {
    let connections = graph.connections.iter().filter(|it| wanted(it));
    let schemas = BTreeSet::from_iter(connections.flat_map(|it| &it.target_schemas));
    let landed = schemas
        .into_iter()
        .flat_map(|schema| graph.objects_in(schema));
    let mut kept = graph.fed_from(landed.map(|(id, _)| id.clone()));
    let writers = kept.iter().flat_map(|id| &graph.object(id).writers);
    kept.extend(Vec::from_iter(writers.cloned()));
    // A mart is only as fresh as all of its inputs, so those stay too, but without their uses.
    let mut inputs = BTreeSet::new();
    let mut open = Vec::from_iter(&kept);
    while let Some(id) = open.pop() {
        let sources = graph.object(id).fed_by.iter();
        open.extend(sources.filter(|it| !kept.contains(*it) && inputs.insert((*it).clone())));
    }
    kept.extend(inputs.iter().cloned());
    graph.objects.retain(|id, _| kept.contains(id));
    for (id, object) in &mut graph.objects {
        if inputs.contains(id) {
            object.reads.clear();
            object.is_walked = false;
        }
        object.feeds.retain(|id, _| kept.contains(id));
        object.fed_by.retain(|id| kept.contains(id));
    }
    graph
        .gaps
        .retain(|gap| !matches!(&gap.scope, Scope::Object(id) if !kept.contains(id)));
}
