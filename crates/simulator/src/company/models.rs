//! What the company builds from its landing tables, and who reads it.

use super::{InUse, REGIONS};
use crate::snowflake::{Node, ObjectName, Query};

const TABLEAU: &str = "tableau://bi.acme.example";
/// Each mart is in the database `ANALYTICS`, and is built nightly. An input is a landing table or an earlier mart, and
/// its columns: `from>to` renames one, and `?name` only filters on it. `*` stands for each region.
const MARTS: [(&str, &[(&str, &str)]); 11] = [
    (
        "CORE.ORDERS",
        &[(
            "RAW.APP_*_PUBLIC.ORDERS",
            "ID USER_ID AMOUNT ORDERED_AT ?STATUS",
        )],
    ),
    (
        "CORE.CUSTOMERS",
        &[
            ("RAW.IDENTITY_PUBLIC.USERS", "ID NAME EMAIL>EMAIL_HASH"),
            ("RAW.CRM.CONTACT", "ACCOUNT_ID EMAIL>CONTACT_EMAIL"),
            ("RAW.LOYALTY_PUBLIC.ACCOUNTS", "PLAN"),
        ],
    ),
    (
        "FINANCE.REVENUE",
        &[
            ("ANALYTICS.CORE.ORDERS", "AMOUNT>BOOKED ORDERED_AT>MONTH"),
            ("RAW.BILLING_PUBLIC.PAYMENTS", "AMOUNT>INVOICED"),
            ("RAW.APP_STRIPE.PAYMENTS", "AMOUNT>COLLECTED"),
            ("FINANCE_RAW.ERP_DBO.PAYMENTS", "AMOUNT>POSTED"),
        ],
    ),
    (
        "SALES.PIPELINE",
        &[
            ("RAW.CRM.OPPORTUNITY", "AMOUNT STAGE ?ACCOUNT_ID"),
            ("RAW.CRM.ACCOUNT", "NAME>ACCOUNT INDUSTRY"),
        ],
    ),
    (
        "SALES.FORECAST",
        &[
            ("ANALYTICS.SALES.PIPELINE", "AMOUNT>EXPECTED ?STAGE"),
            ("ANALYTICS.FINANCE.REVENUE", "BOOKED MONTH"),
        ],
    ),
    (
        "MARKETING.ATTRIBUTION",
        &[
            ("RAW.APP_GOOGLE_ADS.EVENTS", "KIND>CHANNEL USER_ID"),
            ("RAW.APP_FACEBOOK_ADS.EVENTS", "KIND>CHANNEL USER_ID"),
            ("RAW.CRM.CAMPAIGN", "NAME>CAMPAIGN"),
            ("ANALYTICS.CORE.ORDERS", "AMOUNT ?USER_ID"),
        ],
    ),
    (
        "MARKETING.AUDIENCE",
        &[(
            "ANALYTICS.CORE.CUSTOMERS",
            "CONTACT_EMAIL>ADDRESS PLAN ?EMAIL_HASH",
        )],
    ),
    (
        "OPS.DELIVERIES",
        &[
            ("RAW.SHIPPING_PUBLIC.EVENTS", "KIND>STEP HAPPENED_AT"),
            ("RAW.CARRIER.PARCELS", "ID>PARCEL_ID"),
        ],
    ),
    (
        "OPS.STOCK_LEVELS",
        &[
            ("RAW.DEPOT_*_DEPOT.ITEMS", "SKU"),
            ("RAW.CATALOG_PUBLIC.ITEMS", "PRICE ?SKU"),
        ],
    ),
    (
        "SUPPORT.TICKETS",
        &[
            ("RAW.APP_ZENDESK.EVENTS", "KIND USER_ID"),
            ("RAW.APP_INTERCOM.EVENTS", "KIND USER_ID"),
        ],
    ),
    // Its dashboard was retired, and nothing reads it.
    (
        "LABS.SEARCH_FUNNEL",
        &[
            ("RAW.SEARCH_PUBLIC.EVENTS", "KIND>SEARCHED"),
            ("RAW.CARTS_PUBLIC.EVENTS", "KIND>ADDED"),
        ],
    ),
];
/// Each has a mart, a role, a client, and the queries of a day.
const READERS: [(&str, &str, &str, u64); 12] = [
    ("CORE.ORDERS", "ANALYST", "Hex", 25),
    ("CORE.CUSTOMERS", "ANALYST", "Hex", 12),
    ("CORE.CUSTOMERS", "GROWTH", "Hightouch", 24),
    ("FINANCE.REVENUE", "FINANCE", "Sigma", 30),
    ("FINANCE.REVENUE", "REPORTER", "Tableau", 48),
    ("SALES.PIPELINE", "REPORTER", "Tableau", 96),
    ("SALES.FORECAST", "FINANCE", "Sigma", 6),
    ("SALES.FORECAST", "REPORTER", "Tableau", 24),
    ("MARKETING.ATTRIBUTION", "GROWTH", "Looker", 18),
    ("OPS.DELIVERIES", "OPERATIONS", "Metabase", 60),
    ("OPS.STOCK_LEVELS", "OPERATIONS", "Metabase", 40),
    ("SUPPORT.TICKETS", "SUPPORT", "Metabase", 15),
];
const DASHBOARDS: [(&str, &str); 4] = [
    ("FINANCE.REVENUE", "Board pack"),
    ("SALES.FORECAST", "Board pack"),
    ("SALES.PIPELINE", "Sales pipeline"),
    ("CORE.ORDERS", "Daily trading"),
];

impl InUse {
    pub(super) fn add_models(&mut self) {
        for (mart, inputs) in MARTS {
            self.add_mart(&format!("ANALYTICS.{mart}"), inputs);
        }
        for (mart, role, client, times) in READERS {
            self.read(&format!("ANALYTICS.{mart}"), role, client, times);
        }
        for (mart, dashboard) in DASHBOARDS {
            let mart = Node::table(&format!("ANALYTICS.{mart}"));
            let dashboard = Node::typed(TABLEAU, dashboard, "DASHBOARD");
            self.snowflake.add_edge(mart, dashboard, &[]);
        }
        let audience = "ANALYTICS.MARKETING.AUDIENCE";
        self.snowflake.share(audience, "AD_PARTNER");
        self.serve(
            "ANALYTICS.CORE.CUSTOMERS",
            "/api/customers",
            "CONTACT_EMAIL",
        );
    }

    /// Each of these landing tables has one use only, and no mart.
    pub(super) fn add_direct_uses(&mut self) {
        let [shared, streamed, served, viewed] = [
            "RAW.PRICING_PUBLIC.EVENTS",
            "RAW.RETURNS_PUBLIC.EVENTS",
            "RAW.WALLET_PUBLIC.PAYMENTS",
            "RAW.REVIEWS_PUBLIC.EVENTS",
        ];
        self.snowflake.share(shared, "RESELLERS");
        (self.snowflake).create_stream("ANALYTICS.OPS.RETURN_CHANGES", streamed);
        self.serve(served, "/api/balance", "AMOUNT");
        let view = self.stage(viewed, &["KIND"]);
        let query = Query::select(&view, &["KIND"]).reaching(viewed, &["KIND"]);
        let query = query.by("METABASE", "SUPPORT").client("Metabase");
        self.snowflake.record(query.days_ago(40.0));
        for table in [shared, streamed, served, viewed] {
            self.unread.remove(table);
        }
    }

    /// It names every column, on each of the last 60 days.
    pub(super) fn read(&mut self, table: &str, role: &str, client: &str, times: u64) {
        let columns = self.snowflake.tables[&ObjectName::parse(table)]
            .columns
            .clone();
        let own = columns.iter().map(|(name, _)| name.as_str());
        let own = Vec::from_iter(own.filter(|name| !name.starts_with("_FIVETRAN")));
        let query = Query::select(table, &own).by(&client.to_uppercase(), role);
        let query = query.client(client).times(times).daily(60);
        self.snowflake.record(query.days_ago(0.15));
        self.unread.remove(table);
    }

    fn add_mart(&mut self, mart: &str, inputs: &[(&str, &str)]) {
        let mut filled = Vec::new();
        for (input, columns) in inputs {
            let (filters, selected): (Vec<_>, Vec<_>) =
                columns.split(' ').partition(|it| it.starts_with('?'));
            let pairs = selected
                .iter()
                .map(|it| it.split_once('>').unwrap_or((it, it)));
            let pairs = Vec::from_iter(pairs);
            let read = pairs.iter().map(|(from, _)| *from);
            let read = Vec::from_iter(read.chain(filters.iter().map(|it| &it[1..])));
            filled.extend(pairs.iter().map(|(_, to)| *to));

            let mut tables = Vec::from(REGIONS.map(|it| input.replace('*', &it.to_uppercase())));
            tables.dedup();
            for table in &tables {
                let is_landing = !table.starts_with("ANALYTICS.");
                let source = if is_landing {
                    self.stage(table, &read)
                } else {
                    table.clone()
                };
                let build = Query::insert(mart, &source, &pairs).reading(&source, &read);
                let build = build.reaching(table, &read).by("DBT", "TRANSFORMER");
                (self.snowflake).record(build.client("dbt").daily(85).days_ago(0.3));
                self.snowflake.add_native_edge(&source, mart, &pairs);
                if self.unread.remove(table) && mart.contains(".LABS.") {
                    self.dead_ends.insert(table.clone());
                }
            }
        }
        filled.sort_unstable();
        filled.dedup();
        self.snowflake.create_table(mart, &filled);
    }

    /// Makes a staging view over a landing table, and returns its name.
    fn stage(&mut self, table: &str, columns: &[&str]) -> String {
        let ObjectName { schema, name, .. } = ObjectName::parse(table);
        let view = format!(
            "ANALYTICS.STAGING.{}_{name}",
            schema.trim_end_matches("_PUBLIC")
        );
        self.snowflake.create_view(&view, columns);
        let pairs = Vec::from_iter(columns.iter().map(|column| (*column, *column)));
        self.snowflake.add_native_edge(table, &view, &pairs);
        view
    }

    fn serve(&mut self, table: &str, route: &str, column: &str) {
        let (table, route) = (
            Node::table(table),
            Node::typed("app://portal", route, "API"),
        );
        let field = column.to_lowercase();
        self.snowflake.add_edge(table, route, &[(column, &field)]);
    }
}
