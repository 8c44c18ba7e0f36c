use super::{company, findings, migrate};

const DROP: &str = "ALTER TABLE orders DROP amount;";
const ADD: &str = "ALTER TABLE orders ADD amount numeric(12, 2);";

#[test]
fn a_folder_is_put_in_order_without_its_down_files() {
    let company = company();
    company.file(
        "db/9_a.up.sql",
        "ALTER TABLE orders RENAME amount TO total;",
    );
    company.file("db/9_a.down.sql", "DROP TABLE orders;");
    company.file(
        "db/10_b.up.sql",
        "ALTER TABLE orders RENAME total TO amount;",
    );
    company.file("db/README.md", "Run them in order.");
    let ran = company.run("check store --migration ./db").exits(0);
    ran.prints("Left out, as down files or no migrations: db/9_a.down.sql, db/README.md.");
    company.file(
        "db/11_c.rb",
        "class C < ActiveRecord::Migration[7.2]\nend\n",
    );
    company
        .run("check store --migration db")
        .exits(3)
        .prints("schema.rb");
}

#[test]
fn a_down_file_cannot_undo_its_up_file_but_can_be_checked_alone() {
    let company = company();
    company.file("1.down.sql", ADD);
    company.file("1.up.sql", DROP);
    company
        .run("check store --migration 1.down.sql 1.up.sql")
        .exits(1);
    company.file("2_down.sql", ADD);
    company.file("2_up.sql", DROP);
    company
        .run("check store --migration 2_down.sql 2_up.sql")
        .exits(1);
    company.file("3.down.sql", DROP);
    company.run("check store --migration 3.down.sql").exits(1);
}

#[test]
fn a_folder_with_no_migration_passes_only_on_request() {
    let company = company();
    company.file("db/1.down.sql", DROP);
    company
        .run("check store --migration db")
        .exits(2)
        .complains("it has no migration");
    company
        .run("check store --migration db --allow-empty")
        .exits(0);
}

#[test]
fn standard_input_is_a_file() {
    let company = company();
    let run = |sql| company.run_with(&["check", "store", "--migration", "-"], sql);
    run(DROP).exits(1).prints("standard input:1");
    run("").exits(3);
}

#[test]
fn two_schema_files_are_compared() {
    let company = company();
    let rails = |columns: &[&str]| {
        let lines = String::from_iter(
            columns
                .iter()
                .map(|name| format!("    t.string \"{name}\"\n")),
        );
        format!(
            "ActiveRecord::Schema[7.2].define(version: 1) do\n  create_table \"orders\" do |t|\n{lines}  end\nend\n"
        )
    };
    company.file("old.rb", rails(&["status", "note", "card"]));
    for (columns, expected, code) in [
        (&["status", "card"][..], "safe public.orders.note", 0),
        (&["note", "card"], "used public.orders.status", 1),
        (
            &["status", "note", "pan", "tip"],
            "exposes public.orders.card",
            1,
        ),
    ] {
        company.file("new.rb", rails(columns));
        let ran = company.run("check store --before old.rb --after new.rb --format json");
        assert_eq!(findings(&ran.exits(code)), expected);
    }
    company.file("new.rb", "");
    company
        .run("check store --before old.rb --after new.rb")
        .exits(3);
    company
        .run("check store --before old.rb --after ./old.rb")
        .exits(2);
}

#[test]
fn a_file_is_read_with_any_byte_order_mark() {
    let company = company();
    let sql = "\u{feff}DROP TABLE users; -- café\r\n";
    let utf16: Vec<u8> = sql.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [sql.as_bytes(), &utf16, b"DROP TABLE users; -- caf\xe9"] {
        migrate(&company, "store", bytes)
            .exits(1)
            .prints("public.users is dropped in up.sql:1");
    }
    migrate(&company, "store", b"DROP TABLE caf\xe9")
        .exits(2)
        .complains("up.sql");
}

#[test]
fn misuse_exits_2_before_any_call() {
    let company = company();
    let large = std::fs::File::create(company.file("large.sql", "")).unwrap();
    large.set_len(33 << 20).unwrap();
    for (arguments, complaint) in [
        ("", "required"),
        ("orders", "SCHEMA.TABLE"),
        ("a.b.c.d", "SCHEMA.TABLE"),
        ("public.orders --accept a..b", "--accept"),
        ("public.orders --schema public", "required"),
        ("--before large.sql", "--after"),
        ("--migration none.sql", "none.sql"),
        ("--migration large.sql", "large.sql: it is over 32 MiB"),
        ("public.orders --snapshot none.json", "none.json"),
    ] {
        company
            .run(&format!("check store {arguments}"))
            .exits(2)
            .complains(complaint);
    }
    assert_eq!(company.fivetran.call_count(), 0);
}
