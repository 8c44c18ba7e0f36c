//! The same company on a working day: with columns, models, readers, bills, and a few things wrong.
//!
//! | Connection or table | What is wrong |
//! |---|---|
//! | `crm` | Broken for nine hours. It feeds two dashboards, an app and a share |
//! | `app_intercom` | Late, and feeds one mart |
//! | `app_marketo` | Paused for months, and nobody reads it |
//! | `RAW.SHIPPING_PUBLIC.EVENTS` | Renamed at the source 12 days ago. A mart still reads the old table |
//! | `old_dw` | Nobody reads it, and it has the most paid rows |

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Company, DEVELOPMENT_GROUP, LAKE_GROUP, app, database_of, id};
use crate::fivetran::{self, Column, Connection, DATABASE, Table};
use crate::sample;
use crate::snowflake::{self, Bill, Query};

const FROZEN: &str = "RAW.SHIPPING_PUBLIC.EVENTS";
const RENAMED: &str = "RAW.SHIPPING_PUBLIC.TRACKING_EVENTS";
/// Analysts look at the tables of these names, in all but the abandoned connections.
const BROWSED: [&str; 4] = [".ACCOUNTS", ".ITEMS", ".ORDERS", ".USERS"];
const ABANDONED: [&str; 2] = ["RAW.OLD_DW_PUBLIC.", "RAW.APP_MARKETO."];

/// The sets hold landing tables, but not the free Platform Connector's. They are kept as the uses are added, and nothing in them comes from the product.
pub struct InUse {
    pub fivetran: fivetran::State,
    pub snowflake: snowflake::State,
    pub unread: BTreeSet<String>,
    /// They feed only a mart that nobody reads.
    pub dead_ends: BTreeSet<String>,
}

impl Default for InUse {
    fn default() -> Self {
        let Company {
            fivetran,
            snowflake,
            ..
        } = Company::default();
        let mut company = Self {
            fivetran,
            snowflake,
            unread: BTreeSet::new(),
            dead_ends: BTreeSet::new(),
        };
        let platform = app("fivetran_log", "fivetran_metadata", ["incremental_mar"]);
        company.fivetran.add(platform);
        company.add_loads();
        (company.unread).remove("RAW.FIVETRAN_METADATA.INCREMENTAL_MAR");
        company.add_troubles();
        company.add_models();
        company.add_direct_uses();
        for table in company.unread.clone() {
            let is_browsed = BROWSED.iter().any(|ending| table.ends_with(ending));
            let is_abandoned = ABANDONED.iter().any(|start| table.starts_with(start));
            if (is_browsed && !is_abandoned) || table.starts_with("RAW.SHEETS.") {
                company.read(&table, "ANALYST", "Hex", 1);
            }
        }
        company
    }
}

impl InUse {
    fn add_loads(&mut self) {
        for mut connection in self.fivetran.connections.clone().into_values() {
            let is_here = ![DEVELOPMENT_GROUP, LAKE_GROUP].contains(&connection.group_id.as_str());
            if !is_here || connection.succeeded_at.is_none() {
                continue;
            }
            let mut loaded = connection.clone();
            for (name, schema) in loaded.schemas.iter_mut().flatten() {
                for table in schema.tables.values_mut() {
                    *table = with_columns(&table.name);
                    connection.add_table(name, table.clone());
                }
                schema.tables.retain(|name, _| !name.starts_with("Unused"));
                for table in schema.tables.values() {
                    self.bill(&connection, &schema.destination, &table.destination);
                }
            }
            sample::load(&mut self.snowflake, database_of(&loaded), &loaded);
            let minutes_ago = 5 + 2 * connection.name.len() as u64;
            (self.fivetran).add(
                connection
                    .every(60)
                    .synced_ago(Duration::from_mins(minutes_ago)),
            );
        }
        self.unread = self
            .snowflake
            .tables
            .keys()
            .map(ToString::to_string)
            .collect();
        for table in &self.unread {
            let days_ago = match table.as_str() {
                FROZEN => 12.0,
                _ if table.starts_with("RAW.APP_MARKETO.") => 130.0,
                _ if table.starts_with("RAW.CRM.") => 0.375,
                _ => 0.15,
            };
            (self.snowflake).record(Query::load(table).daily(85).days_ago(days_ago));
        }
    }

    fn bill(&mut self, connection: &Connection, schema: &str, table: &str) {
        let spread = (schema.bytes().chain(table.bytes()))
            .map(u64::from)
            .sum::<u64>()
            % 97
            + 3;
        let rows = match (connection.name.as_str(), table) {
            ("app_marketo", _) => return,
            ("old_dw", _) => 2_000_000 + spread * 9_173,
            (_, "events") => spread * 8_111,
            _ => spread * 263,
        };
        self.snowflake.usage.bills.push(Bill {
            group: connection.group_id.clone(),
            connection: connection.name.clone(),
            schema: schema.into(),
            table: table.into(),
            rows,
            is_paid: connection.service != "fivetran_log",
            days_ago: 14.0,
        });
    }

    fn add_troubles(&mut self) {
        let hours = Duration::from_hours;
        self.change("crm", |it| {
            (it.synced_ago(hours(9)))
                .broken("Salesforce's refresh token has expired. Re-authorize the connection")
        });
        self.change("app_intercom", |it| {
            (it.synced_ago(hours(5))).warning("rate_limit", "The API's rate limit slows the sync")
        });
        self.change("app_marketo", |it| it.synced_ago(hours(130 * 24)).paused());

        let renamed = with_columns("events");
        let renamed = Table {
            columns: renamed.columns,
            ..Table::new("tracking_events")
        };
        let shipping = self.fivetran.connection_mut(&id("shipping"));
        shipping.remove_table("public", "events");
        shipping.add_table("public", renamed);
        sample::load(&mut self.snowflake, DATABASE, shipping);
        self.snowflake.set_age(RENAMED, 12.0);
        (self.snowflake).record(Query::load(RENAMED).daily(12).days_ago(0.15));
    }

    fn change(&mut self, name: &str, change: impl FnOnce(Connection) -> Connection) {
        let connection = self.fivetran.connection_mut(&id(name));
        *connection = change(connection.clone());
    }
}

fn with_columns(name: &str) -> Table {
    let table = Table::new(name).key("id");
    match name.to_lowercase().as_str() {
        "accounts" => table.columns(["name", "plan", "created_at"]),
        "events" => table.columns(["user_id", "kind", "happened_at"]),
        "items" => table.columns(["order_id", "sku", "price"]),
        "orders" => table.columns(["user_id", "status", "amount", "ordered_at"]),
        "payments" => (table.columns(["order_id", "amount", "paid_at"]))
            .column(Column::new("card_number").disabled()),
        "users" => (table.columns(["name", "created_at"])).column(Column::new("email").hashed()),
        "account" => table.columns(["name", "industry"]),
        "contact" | "lead" => table.columns(["account_id", "email"]),
        "opportunity" => table.columns(["account_id", "amount", "stage"]),
        _ => table.columns(["name"]),
    }
}
