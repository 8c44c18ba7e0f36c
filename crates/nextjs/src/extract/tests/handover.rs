//! What goes to code that is not followed.

use super::*;

const SQL: &str = "SELECT a FROM t";

#[test]
fn sql_in_a_requests_body_is_a_query() {
    for call in [
        "fetch(`https://${process.env.A}.snowflakecomputing.com/api/v2/statements`, { body: JSON.stringify({ statement }) })",
        "fetch(process.env.GATEWAY, { method: 'POST', body: JSON.stringify({ args: { query: statement } }) })",
        "require('axios').post(process.env.GATEWAY, { sql: statement })",
    ] {
        assert_eq!(
            sql_of(&format!("const statement = '{SQL}'; {call}")),
            [SQL],
            "{call}"
        );
    }
    let unknown = "fetch(`${process.env.HOST}/api/v2/statements`, { body: JSON.stringify({ statement: req.sql }) })";
    assert_problem(
        &handler(unknown).read(),
        "app/api/x/route.ts:1",
        "cannot be known",
        false,
    );
}

#[test]
fn sql_that_goes_anywhere_else_is_reported() {
    for call in [
        "require('runner').run({ jobs: [{ steps: [{ text: sql }] }] })",
        "fetch('https://other.example/v1', { body: JSON.stringify({ sql }) })",
        "fetch(process.env.CLICKHOUSE_URL, { body: sql })",
        "fetch(`${process.env.GATEWAY}/run?q=${encodeURIComponent(sql)}`)",
        "q(`FROM (${sql.normalize()})`)",
    ] {
        let app = handler(&format!("\nconst sql = '{SQL}';\n{call}")).read();
        assert_problem(
            &app,
            "app/api/x/route.ts:2",
            "goes to code that is not followed",
            false,
        );
        assert!(app.routes[0].uses.has_unknown_sql, "{call}");
    }
}

#[test]
fn sql_that_is_spliced_into_a_request_is_reported() {
    for call in [
        r#"fetch(process.env.GATEWAY, { body: `{"statement": "${sql}"}` })"#,
        "fetch(`${process.env.GATEWAY}/run?q=${sql}`)",
    ] {
        let app = handler(&format!("const sql = '{SQL}'; {call}")).read();
        assert_problem(
            &app,
            "app/api/x/route.ts:1",
            "goes to code that is not followed",
            false,
        );
    }
}

#[test]
fn sql_that_is_also_run_or_only_shown_is_not_reported() {
    let body = "const sql = 'SELECT a FROM t'; log.info(sql.slice(0, 9)); q(sql);
        Response.json({ hint: 'SELECT b FROM u' }); toast('Select a file from the list');
        clsx('select-none from-red-500')";
    assert_eq!(sql_of(body), [SQL]);
    project()
        .file(
            PAGE,
            "export default () => <Editor value='SELECT a FROM t' />",
        )
        .clean();
}

#[test]
fn another_databases_client_is_known_wherever_it_is_kept() {
    for pool in [
        "const kept = globalThis; const pool = kept.pool ?? new Pool()",
        "if (!global.pool) global.pool = new Pool(); const pool = global.pool",
        "const pool = (() => { if (globalThis.pool) return globalThis.pool; return new Pool() })()",
    ] {
        let route = format!(
            "import {{ Pool }} from 'pg'; {pool}; export const GET = () => pool.query('{SQL}')"
        );
        assert_eq!(project().raw(ROUTE, &route).sql(), NONE, "{pool}");
    }
    let tagged = "import { sql } from '@vercel/postgres'; export const GET = async () => send(await sql`SELECT a FROM t`)";
    assert_eq!(project().raw(ROUTE, tagged).sql(), NONE);
}

#[test]
fn a_function_is_not_lost_in_a_list_or_in_options() {
    for body in [
        "run({ a: [{ b: { c: [{ d: f }] } }] })",
        "[f].slice(req.from).forEach((task) => task())",
        "[f].reduceRight((last, task) => task())",
        "[2, 1].sort(f)",
        "const all = []; all[req.i] = f; all.map((task) => task())",
        "const rows = []; stream.on('data', (row) => rows.push(row)); rows.map(f)",
        "new Map([['a', f]]).forEach((task) => task())",
        "const options = {}; configure(options); options.load = f",
    ] {
        assert_eq!(
            sql_of(&format!("const f = () => q('a'); {body}")),
            ["a"],
            "{body}"
        );
    }
    let router =
        "import { create } from 'router'; const router = create(); router.get(() => q('a'));
        export const GET = router.handler()";
    assert_eq!(project().file(ROUTE, router).sql(), ["a"]);
}

#[test]
fn reading_a_session_does_not_sign_in() {
    let route = "import make from 'auth'; import Password from 'auth/password';
        const { handlers, auth } = make({
          providers: [Password({ authorize: () => q('password') })], callbacks: { session: () => q('role') } });
        export const { POST } = handlers; export const GET = () => auth()";
    assert_eq!(
        routes(&project().file(ROUTE, route).clean()),
        ["GET /api/x: role", "POST /api/x: password; role"]
    );
}

#[test]
fn an_own_path_that_goes_to_a_package_is_reported_unless_it_is_requested() {
    let page = |body: &str| handler("").file(PAGE, &format!("export default () => {{ {body} }}"));
    for body in [
        "upload({ to: ['/api/x'] })",
        "return <Grid source={{ url: '/api/x' }} />",
    ] {
        let app = page(body).read();
        assert_problem(&app, "app/page.tsx:1", "`/api/x` goes to code", false);
        assert!(app.pages[0].uses.has_unknown_requests);
    }
    page("mutate('/api/x'); fetch('/api/x?page=2')").clean();
    page("return <code>{'/api/x'}</code>").clean();
}

#[test]
fn a_route_can_request_another() {
    let caller = "export function POST(req) {
        fetch(new URL('/api/x', req.url)); fetch(process.env.WEBHOOK); fetch('http://localhost:11434/api/generate') }";
    let app = handler("").file("app/api/y/route.ts", caller).clean();
    assert_eq!(
        Vec::from_iter(&app.routes[1].uses.routes),
        [&app.routes[0].endpoint]
    );
}

#[test]
fn sql_that_passes_the_limit_on_recursion_is_reported() {
    let body =
        "const run = (sql, n) => n > 0 ? run(sql, n - 1) : q(sql); run('SELECT a FROM t', 5)";
    let app = handler(body).read();
    assert_problem(&app, &format!("{ROUTE}:1"), "not followed", false);
}
