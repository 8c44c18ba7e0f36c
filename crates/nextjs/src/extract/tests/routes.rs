use super::*;

const GET: &str = "export const GET = () => q('A')";

#[test]
fn folders_become_paths() {
    let files = [
        "src/app/(admin)/api/a/[id]/route.js",
        "src/app/api/b/[...rest]/route.mjs",
        "src/app/api/c/[[...rest]]/route.tsx",
        "src/app/api/%5Fd/route.jsx",
        "src/app/api/_private/route.ts",
        "src/app/api/e/route.test.ts",
        "src/app/node_modules/f/route.ts",
    ];
    let app = files
        .iter()
        .fold(project(), |project, file| project.file(file, GET))
        .clean();
    assert_eq!(app.name, "shop");
    assert_eq!(
        routes(&app),
        [
            "GET /api/_d: A",
            "GET /api/a/[id]: A",
            "GET /api/b/[...rest]: A",
            "GET /api/c/[[...rest]]: A"
        ]
    );
}

#[test]
fn app_hides_src_app() {
    let app = project()
        .file(ROUTE, GET)
        .file("src/app/api/y/route.ts", GET)
        .clean();
    assert_eq!(routes(&app), ["GET /api/x: A"]);
}

#[test]
fn every_export_form_is_a_handler_of_its_own() {
    let route = "import { guard } from 'auth'; import { own, make } from '@/lib/more';
        export async function GET() { return q('get') }
        export const POST = guard(guard(async () => q('post')));
        const h = own(function () { q('put') }); export { h as PUT };
        export { remove as DELETE } from '@/lib/more';
        export * from '@/lib/more';
        export const { HEAD } = make('head');
        export const dynamic = 'force-dynamic'; export function helper() { q('never') }";
    let more =
        "export const own = (f) => async (...all) => { try { return await f(...all) } catch { q('log') } };
        export const make = (sql) => ({ HEAD: () => q(sql), OPTIONS: () => q('never') });
        export const remove = () => q('delete'), PATCH = () => q('patch'), GET = () => q('hidden');";
    let app = project()
        .file(ROUTE, route)
        .file("lib/more.ts", more)
        .clean();
    let expected = [
        "DELETE /api/x: delete",
        "GET /api/x: get",
        "HEAD /api/x: head",
        "PATCH /api/x: patch",
        "POST /api/x: post",
        "PUT /api/x: log; put",
    ];
    assert_eq!(routes(&app), expected);
}

#[test]
fn handlers_share_no_state() {
    let route = "let table = 'A'; let cached;
        const load = async () => (cached ??= await q('shared'));
        export const GET = () => { load(); table = 'B'; q(table) }; export const POST = () => { load(); q(table) }";
    assert_eq!(
        routes(&project().file(ROUTE, route).clean()),
        ["GET /api/x: B; shared", "POST /api/x: A; shared"]
    );
}

#[test]
fn a_folder_that_is_no_app_is_refused() {
    let error = |project: Project| extract(project.path(), None, &BTreeMap::new()).unwrap_err();
    assert!(error(project()).contains("neither app/ nor src/app/"));
    assert!(error(handler("").raw("package.json", "{}")).contains("has no \"name\""));
    assert!(error(handler("").raw("package.json", "{")).contains("not valid JSON"));
    assert!(
        extract(&project().path().join("absent"), None, &BTreeMap::new())
            .unwrap_err()
            .contains("cannot open")
    );
}

#[test]
fn middleware_is_a_node_of_its_own() {
    for (file, export) in [
        ("middleware.ts", "export const middleware ="),
        ("src/middleware.js", "export default"),
        ("proxy.ts", "export const proxy ="),
    ] {
        let code = format!(
            "import {{ guard, matcher }} from 'some-auth';
            {export} guard((req) => matcher(['/api/x'])(req) && q('SELECT role FROM staff'))"
        );
        assert_eq!(
            routes(&handler("").file(file, &code).clean()),
            ["MIDDLEWARE /: SELECT role FROM staff", "GET /api/x: "]
        );
    }
}

#[test]
fn the_other_files_that_next_js_runs_are_read() {
    let app = project()
        .file("instrumentation.ts", "export const register = () => q('A')")
        .file("app/sitemap.ts", "export default () => q('B')")
        .file("app/opengraph-image.tsx", "export default () => q('C')")
        .file(PAGE, "export default () => null")
        .clean();
    assert_eq!(
        routes(&app),
        ["INSTRUMENTATION /: A", "GET /sitemap.xml: B"]
    );
    assert_eq!(texts(&app.pages[0].uses.statements), ["C"]);
}
