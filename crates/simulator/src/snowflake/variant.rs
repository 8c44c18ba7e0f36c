//! What no public source settles about Snowflake. The defaults are the likeliest answers.

use std::collections::BTreeSet;

use super::Node;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub column_edges_use_quota: bool,
    /// Each resend of an edge takes another place under the cap.
    pub repeated_edges_use_quota: bool,
    /// An edge whose table was dropped keeps its place until it is deleted.
    pub broken_edges_use_quota: bool,
    /// The status and code that mark the cap. The default code is invented.
    pub cap_error: (u16, &'static str),
    /// Without it `:get` answers 404.
    pub get_deployed: bool,
    /// Without it `GET_LINEAGE` has five arguments, refuses `EXTERNAL` and shows no external edge.
    pub get_lineage_external: bool,
    pub get_lineage_binds: bool,
    /// `GET_LINEAGE` gives an external node's namespace, type and id in columns of their own, and has no `DETAILS`.
    pub flat_rows: bool,
    /// Rows give each external node an id, and a query finds the node only if that is passed back.
    pub needs_external_id: bool,
    /// These nodes come from a Horizon connector. Rows show them, but no query may start at one.
    pub connector_nodes: BTreeSet<Node>,
    /// Rows still show these nodes, with the status `DELETED`.
    pub deleted_nodes: BTreeSet<Node>,
    pub delete_type: DeleteType,
    /// A DELETE that names a table which the role cannot resolve answers 394919. Without it, it matches nothing.
    pub delete_refuses_unknown_table: bool,
    /// Without it a deleted edge's column edges stay behind.
    pub column_edges_go_with_table: bool,
    /// Without it column mappings only accumulate.
    pub resend_replaces_columns: bool,
    pub references_suffices: bool,
    pub resolve_all_suffices: bool,
    /// Unquoted parts of a dataset name are upper-cased. Without it they are taken as written.
    pub folds_case: bool,
    /// Without it a dataset name with quotes resolves to nothing.
    pub quoted_names: bool,
    pub locator_namespace: Namespace,
    /// For our account's name with `-` in place of `_`.
    pub hyphenated_namespace: Namespace,
    pub foreign_namespace: Namespace,
    /// The lineage endpoints take workload identity. The SQL API always does.
    pub wif_accepted: bool,
    /// The lineage endpoints obey `X-Snowflake-Role`.
    pub role_header_honoured: bool,
}

/// The dataset type that DELETE wants for an edge's Snowflake end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeleteType {
    Table,
    ExternalNode,
    Either,
}

/// What becomes of a dataset under a doubtful `snowflake://` namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    /// It is looked up in this account.
    Resolves,
    /// It is accepted, and becomes an external node.
    External,
    /// It is refused with the code 394919.
    Refused,
}

impl Default for Variant {
    fn default() -> Self {
        Self {
            column_edges_use_quota: false,
            repeated_edges_use_quota: false,
            broken_edges_use_quota: false,
            cap_error: (400, "394999"),
            get_deployed: true,
            get_lineage_external: true,
            get_lineage_binds: true,
            flat_rows: false,
            needs_external_id: false,
            connector_nodes: BTreeSet::new(),
            deleted_nodes: BTreeSet::new(),
            delete_type: DeleteType::Table,
            delete_refuses_unknown_table: false,
            column_edges_go_with_table: true,
            resend_replaces_columns: false,
            references_suffices: false,
            resolve_all_suffices: false,
            folds_case: true,
            quoted_names: true,
            locator_namespace: Namespace::External,
            hyphenated_namespace: Namespace::External,
            foreign_namespace: Namespace::External,
            wif_accepted: true,
            role_header_honoured: false,
        }
    }
}
