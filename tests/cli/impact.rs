use std::collections::BTreeSet;

use simulator::snowflake::sql::SqlError;
use simulator::snowflake::{Node, State, WAREHOUSE};

use crate::scenario::Scenario;

const POSTGRES: &str = "postgres://db.example.com:5432";
const SOURCE: &str = "impact --namespace postgres://db.example.com:5432";

/// An account whose tables all exist, with no lineage and no Fivetran credentials.
pub fn account(build: impl FnOnce(&mut State)) -> Scenario {
    let scenario = Scenario::sample().without(&["FIVETRAN_API_KEY", "FIVETRAN_API_SECRET"]);
    scenario.snowflake.reset();
    build(&mut scenario.snowflake.state());
    scenario.with("SNOWFLAKE_WAREHOUSE", WAREHOUSE)
}

/// PostgreSQL → a table → a view → two routes → a page. Only the first route reads the total.
pub fn shop() -> Scenario {
    account(|state| {
        state.every_table_exists = false;
        state.create_table("raw.shop.orders", &["id", "total", "note"]);
        state.create_view("mart.shop.sales", &["id", "revenue"]);
        let sales = Node::table("mart.shop.sales");
        let page = Node::typed("app://shop", "/", "PAGE");
        let loaded = [("id", "ID"), ("Total", "TOTAL"), ("note", "NOTE")];
        state.add_edge(
            Node::external(POSTGRES, "shop.public.orders"),
            Node::table("raw.shop.orders"),
            &loaded,
        );
        state.add_native_edge(
            "raw.shop.orders",
            "mart.shop.sales",
            &[("id", "id"), ("total", "revenue")],
        );
        for (route, column) in [
            ("/api/revenue", ("REVENUE", "sum")),
            ("/api/ids", ("ID", "id")),
        ] {
            state.add_edge(
                sales.clone(),
                Node::typed("app://shop", route, "API"),
                &[column],
            );
            state.add_edge(Node::typed("app://shop", route, "API"), page.clone(), &[]);
        }
    })
}

fn chain(length: usize) -> Scenario {
    account(|state| {
        (0..length).for_each(|n| {
            state.add_native_edge(&format!("d.s.t{n}"), &format!("d.s.t{}", n + 1), &[])
        })
    })
}

#[test]
fn a_source_column_leads_to_the_view_the_route_and_the_page() {
    let shop = shop();
    let tree = "\
postgres://db.example.com:5432 shop.public.orders.Total
└── RAW.SHOP.ORDERS.TOTAL
    └── MART.SHOP.SALES.REVENUE
        └── app://shop /api/revenue.sum [API]
            └── app://shop / [PAGE] (by table)

4 dependents.
(by table): no column lineage covers this step, so it may carry the column.
";
    assert_eq!(
        shop.run(&format!("{SOURCE} shop.public.orders.Total"))
            .exits(0)
            .stdout,
        tree
    );
    assert_eq!(
        shop.run(&format!("{SOURCE} shop.public.orders --column Total"))
            .exits(0)
            .stdout,
        tree
    );
    shop.run(&format!("{SOURCE} shop.public.orders.Total --fail-if-used"))
        .exits(1)
        .prints(tree);
    assert_eq!(shop.fivetran.call_count(), 0);
}

#[test]
fn a_diamond_is_printed_once_in_either_direction() {
    let shop = shop();
    assert_eq!(
        shop.run("impact raw.shop.orders").exits(0).stdout,
        "\
RAW.SHOP.ORDERS
└── MART.SHOP.SALES [VIEW]
    ├── app://shop /api/ids [API]
    │   └── app://shop / [PAGE]
    └── app://shop /api/revenue [API]
        └── app://shop / [PAGE] (see above)

4 dependents.
"
    );
    assert_eq!(
        shop.run("impact --upstream --namespace app://shop /")
            .exits(0)
            .stdout,
        "\
app://shop / [PAGE]
├── app://shop /api/ids [API]
│   └── MART.SHOP.SALES [VIEW]
│       └── RAW.SHOP.ORDERS [TABLE]
│           └── postgres://db.example.com:5432 shop.public.orders
└── app://shop /api/revenue [API]
    └── MART.SHOP.SALES [VIEW] (see above)

5 sources.
"
    );
}

#[test]
fn json_and_mermaid_follow_the_data_also_upstream() {
    let shop = shop();
    let json = shop
        .run("impact raw.shop.orders.total --upstream --format json")
        .exits(0)
        .json();
    assert_eq!(json["complete"], true);
    assert_eq!(
        json["edges"],
        serde_json::json!([{"source": 1, "target": 0, "by_table": false}])
    );
    let source = &json["nodes"][1];
    assert_eq!(
        [&source["namespace"], &source["name"], &source["column"]],
        [POSTGRES, "shop.public.orders", "Total"]
    );
    assert_eq!(
        shop.run("impact raw.shop.orders --upstream --format mermaid")
            .exits(0)
            .stdout,
        format!(
            "flowchart LR\n  n0[\"RAW.SHOP.ORDERS\"]\n  n1[\"{POSTGRES} shop.public.orders\"]\n  n1 --> n0\n"
        )
    );
}

#[test]
fn the_gate_passes_a_column_that_traced_edges_leave_out() {
    shop()
        .run("impact raw.shop.orders.note --fail-if-used")
        .exits(0)
        .prints("Nothing in Snowflake depends on it");
}

#[test]
fn the_gate_holds_a_column_whose_table_has_an_edge_without_column_lineage() {
    let shop = shop();
    shop.snowflake
        .state()
        .create_table("mart.shop.copy", &["note"]);
    shop.snowflake
        .state()
        .add_native_edge("raw.shop.orders", "mart.shop.copy", &[]);
    let ran = shop
        .run("impact raw.shop.orders.note --fail-if-used")
        .exits(1);
    ran.prints("RAW.SHOP.ORDERS.NOTE\n└── MART.SHOP.COPY [TABLE] (by table)\n\n1 dependent.");

    let source = Node::external(POSTGRES, "shop.public.orders");
    let table = Node::table("raw.shop.orders");
    shop.snowflake.state().remove_edge(&source, &table);
    shop.snowflake.state().add_edge(source, table, &[]);
    let ran = shop
        .run(&format!("{SOURCE} shop.public.orders.note --fail-if-used"))
        .exits(1);
    ran.prints("└── RAW.SHOP.ORDERS [TABLE] (by table)")
        .prints("app://shop / [PAGE]");
}

#[test]
fn what_cannot_be_answered_has_its_own_message_and_never_passes() {
    let fails = |scenario: &Scenario, line: &str, message: &str| {
        for gate in ["", "--fail-if-used"] {
            let ran = scenario
                .run(&format!("{line} {gate}"))
                .exits(1)
                .complains(message);
            assert!(!ran.stdout.contains("Nothing"), "{ran:?}");
        }
    };
    let shop = shop();
    fails(
        &shop,
        "impact raw.shop.order",
        "RAW.SHOP.ORDER does not exist, or the role may not see it",
    );
    fails(
        &shop,
        "impact raw.shop.orders.totl",
        "RAW.SHOP.ORDERS.TOTL does not exist",
    );
    fails(
        &shop,
        &format!("{SOURCE} shop.public.order"),
        "has no table or column",
    );
    fails(
        &shop,
        &format!("{SOURCE} shop.public.orders.total"),
        "has the table, but no column",
    );
    fails(
        &shop,
        "impact raw.shop.orders --snowflake-warehouse nope",
        "the warehouse NOPE does not exist",
    );

    shop.snowflake.state().variant.get_lineage_external = false;
    for line in [
        "impact mart.shop.sales",
        "impact raw.shop.orders.note",
        &format!("{SOURCE} shop.public.orders"),
    ] {
        fails(&shop, line, "GET_LINEAGE has no external objects");
    }
    shop.run("impact raw.shop.orders")
        .exits(1)
        .prints("MART.SHOP.SALES")
        .prints("Incomplete");

    shop.snowflake.state().role_mut().view_lineage = false;
    fails(&shop, "impact raw.shop.orders", "grant VIEW LINEAGE");
    fails(
        &shop.without(&["SNOWFLAKE_WAREHOUSE"]),
        "impact raw.shop.orders",
        "set SNOWFLAKE_WAREHOUSE",
    );
}

#[test]
fn an_unknown_domain_means_an_account_without_external_objects() {
    let refusal = SqlError::new("099997", "P0000", "Unknown domain: EXTERNAL.");
    let scenario = account(|state| state.sql.set_hook(move |_, _| Some(Err(refusal.clone()))));
    scenario
        .run(&format!("{SOURCE} a.b.c"))
        .exits(1)
        .complains("has no external objects");
}

#[test]
fn an_external_name_without_any_row_is_unknown() {
    let scenario = account(|state| state.sql.set_hook(|_, _| Some(Ok(Default::default()))));
    scenario
        .run(&format!("{SOURCE} a.b.c --fail-if-used"))
        .exits(1)
        .complains("has no table or column");
}

#[test]
fn a_name_that_is_not_whole_is_misuse() {
    let scenario = chain(0);
    for line in [
        "s.t",
        "d.s.t.c.x",
        "d.s --column c",
        "d.s.t.c --column c",
        "d..t",
        "d.s.t --type API",
    ] {
        scenario.run(&format!("impact {line}")).exits(2);
    }
    assert_eq!(scenario.snowflake.call_count(), 0);
}

#[test]
fn the_walk_goes_on_after_five_steps() {
    let json = chain(12).run("impact d.s.t0 --format json").exits(0).json();
    assert_eq!(json["nodes"][12]["name"], "D.S.T12");
    // The queries start at T0, T5 and T10.
    assert_eq!(json["queries"], 3);
}

#[test]
fn a_bound_that_is_reached_is_said_in_every_format() {
    let chain = chain(12);
    let ran = chain
        .run("impact d.s.t0 --max-queries 1")
        .exits(1)
        .complains("stopped at --max-queries 1");
    ran.prints("Incomplete: 5 dependents found");
    let json = chain
        .run("impact d.s.t0 --max-nodes 3 --format json")
        .exits(1)
        .json();
    assert_eq!(
        (&json["complete"], json["nodes"].as_array().unwrap().len()),
        (&false.into(), 3)
    );
    chain
        .run("impact d.s.t0 --max-nodes 1 --format mermaid")
        .exits(1)
        .prints("Incomplete<br>D.S.T1: the walk stopped");
    chain
        .run("impact d.s.t0 --max-nodes 13 --max-queries 3")
        .exits(0);
}

#[test]
fn a_cycle_of_typed_external_nodes_ends() {
    let topic = |name| Node::typed("kafka://k", name, "TOPIC");
    let scenario = account(|state| {
        for (from, to) in [("a.v1", "b.v1"), ("b.v1", "c.v1"), ("c.v1", "a.v1")] {
            state.add_edge(topic(from), topic(to), &[]);
        }
        state.add_edge(
            Node::typed("kafka://k", "b.v1", "FILE"),
            Node::table("d.s.other"),
            &[],
        );
    });
    assert_eq!(
        scenario
            .run("impact --namespace kafka://k a.v1")
            .exits(0)
            .stdout,
        "\
kafka://k a.v1 [TOPIC]
└── kafka://k b.v1 [TOPIC]
    └── kafka://k c.v1 [TOPIC]
        └── kafka://k a.v1 [TOPIC] (cycle)

2 dependents.
"
    );
    assert_eq!(scenario.snowflake.state().sql.executed.len(), 3);
    scenario
        .run("impact --namespace kafka://k b.v1")
        .exits(0)
        .prints("D.S.OTHER")
        .prints("c.v1");
    scenario
        .run("impact --namespace kafka://k b.v1 --type FILE")
        .exits(0)
        .prints("1 dependent.");
}

#[test]
fn masked_objects_count_and_a_masked_frontier_is_a_gap() {
    let chain = chain(7);
    chain.snowflake.state().hide_table("d.s.t6");
    let ran = chain.run("impact d.s.t5 --fail-if-used").exits(1);
    ran.prints("└── one or more objects that the role may not see\n    └── D.S.T7")
        .prints("At least 2")
        .prints("setup snowflake --reader");
    chain.run("impact d.s.t5").exits(0);
    chain
        .run("impact d.s.t1")
        .exits(1)
        .prints("Incomplete")
        .complains("setup snowflake --reader");
}

#[test]
fn a_failure_at_the_frontier_is_a_gap() {
    let chain = chain(7);
    chain.snowflake.state().sql.set_hook(|_, statement| {
        statement
            .text
            .contains("T5")
            .then(|| Err(SqlError::new("000603", "XX000", "internal error")))
    });
    chain
        .run("impact d.s.t0")
        .exits(1)
        .prints("Incomplete")
        .complains("D.S.T5: the walk cannot go on");
}

#[test]
fn exactly_the_reachable_edges_of_random_graphs_are_found() {
    let node = |n: usize| match n % 4 {
        3 => Node::external("s3://b", &format!("D.S.T{n}")),
        _ => Node::table(&format!("D.S.T{n}")),
    };
    for seed in 0..25 {
        let mut random = fastrand::Rng::with_seed(seed);
        // Mostly short hops, for paths that are longer than one query reaches.
        let mut hop = |from: usize| (from, (from + random.usize(27..35)) % 29);
        let edges: BTreeSet<_> = (0..87).map(|n| hop(n % 29)).collect();
        let scenario = account(|state| {
            edges
                .iter()
                .for_each(|(a, b)| state.add_edge(node(*a), node(*b), &[]))
        });
        let mut reached = BTreeSet::from([0]);
        while let Some((_, to)) = edges
            .iter()
            .find(|(a, b)| reached.contains(a) && !reached.contains(b))
        {
            reached.insert(*to);
        }
        let json = scenario.run("impact d.s.t0 --format json").exits(0).json();
        let number = |id: &serde_json::Value| -> usize {
            json["nodes"][id.as_u64().unwrap() as usize]["name"]
                .as_str()
                .unwrap()[5..]
                .parse()
                .unwrap()
        };
        let found = json["edges"]
            .as_array()
            .unwrap()
            .iter()
            .map(|edge| (number(&edge["source"]), number(&edge["target"])));
        let expected: BTreeSet<_> = edges
            .iter()
            .copied()
            .filter(|(from, _)| reached.contains(from))
            .collect();
        assert_eq!(found.collect::<BTreeSet<_>>(), expected, "seed {seed}");
    }
}

#[test]
fn a_node_that_an_answer_reaches_first_through_an_external_one_keeps_its_edges() {
    let scenario = account(|state| {
        let file = Node::external("s3://b", "file");
        state.add_edge(Node::table("d.s.a"), file.clone(), &[]);
        state.add_edge(file, Node::table("d.s.x"), &[]);
        for (from, to) in [("a", "b"), ("b", "c"), ("c", "d"), ("d", "x"), ("x", "y")] {
            state.add_native_edge(&format!("d.s.{from}"), &format!("d.s.{to}"), &[]);
        }
    });
    scenario.run("impact d.s.a").exits(0).prints("D.S.Y");
}
