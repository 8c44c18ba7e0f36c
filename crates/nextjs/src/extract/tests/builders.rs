//! SQL that a package makes.

use super::*;

fn with_imports(imports: &str, body: &str) -> AppCode {
    let code = format!("{imports}\nexport async function GET(req) {{ {body} }}");
    project().file(ROUTE, &code).read()
}

#[track_caller]
fn assert_reported(app: &AppCode, words: &str) {
    assert_problem(app, &format!("{ROUTE}:2"), words, false);
    assert!(app.routes[0].uses.has_unknown_sql);
}

#[test]
fn a_packages_text_where_a_subquery_fits_is_reported() {
    let imports = "import build from 'some-builder'; import { readFileSync } from 'node:fs'";
    for text in [
        "build('staff').select('id')",
        "build('staff').where({ id: req.id }).toString()",
        "build('staff').toSQL().sql",
        "readFileSync('staff.sql', 'utf8').trim()",
    ] {
        for condition in ["IN (${staff})", "= ( ${staff} )", "in ${staff}"] {
            let body = format!("const staff = {text}; q(`SELECT 1 FROM t WHERE id {condition}`)");
            assert_reported(
                &with_imports(imports, &body),
                "`staff` comes from a package",
            );
        }
    }
}

#[test]
fn a_packages_values_are_not_reported() {
    let imports = "import { escape, uuid, parse } from 'tools'";
    for sql in [
        "SELECT 1 FROM t WHERE id IN (${escape(req.ids)})",
        "SELECT 1 FROM t WHERE id IN (${parse(req).ids.join(', ')})",
        "SELECT 1 FROM t WHERE id IN ('${uuid()}') AND n = ${parse(req).n}",
        "SELECT 1 FROM t WHERE id IN (${req.ids}) LIMIT (${parse(req).ids.length})",
    ] {
        let app = with_imports(imports, &format!("q(`{sql}`)"));
        assert_eq!(app.problems, [], "{sql}");
    }
}

#[test]
fn a_builder_that_runs_its_own_statement_is_reported_unless_it_is_set_up_for_another_database() {
    let imports = "import knex from 'knex'; import { Sequelize } from 'sequelize'; \
        import { Kysely, PostgresDialect } from 'kysely'; import { SnowflakeDialect } from 'a-dialect'";
    for (code, snowflake, other) in [
        (
            "knex({ client: § })('t').select()",
            "SnowflakeDialect",
            "'pg'",
        ),
        (
            "new Kysely({ dialect: new §({}) }).selectFrom('t').execute()",
            "SnowflakeDialect",
            "PostgresDialect",
        ),
        (
            "new Sequelize(§).define('t').findAll()",
            "'d', 'u', 'p', { dialect: 'snowflake' }",
            "'postgresql://db/shop'",
        ),
    ] {
        let app = |dialect| with_imports(imports, &code.replace('§', dialect));
        assert_reported(&app(snowflake), "builds is not traced");
        assert_eq!(app(other).problems, [], "{code}");
    }
}
