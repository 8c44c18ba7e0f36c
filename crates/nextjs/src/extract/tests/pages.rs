use super::*;

const HANDLERS: &str = "const h = () => {}; export { h as GET, h as POST, h as DELETE }";

fn site() -> Project {
    let paths = [
        "a",
        "b",
        "items",
        "items/[id]",
        "items/export",
        "files/[...path]",
        "docs/[[...path]]",
    ];
    paths.iter().fold(project(), |project, path| {
        project.raw(&format!("app/api/{path}/route.ts"), HANDLERS)
    })
}

fn page(top: &str, body: &str) -> Project {
    site().file(
        PAGE,
        &format!("{top} export default function Page({{ id }}) {{\n{body} }}"),
    )
}

fn reached(top: &str, body: &str) -> String {
    pages(&page(top, body).clean())
        .concat()
        .replacen("/: ", "", 1)
}

#[test]
fn urls_match_as_in_next() {
    let cases = [
        ("'/api/items/export/'", "GET /api/items/export"),
        ("'/api/items/7#top'", "GET /api/items/[id]"),
        (
            "`/api/items/${id}`, { method: 'delete' }",
            "DELETE /api/items/[id]",
        ),
        ("'/api/items?next=/a/' + id", "GET /api/items"),
        ("`/api/items${id ? `?id=${id}` : ''}`", "GET /api/items"),
        ("`/api/files/a/${id}`", "GET /api/files/[...path]"),
        (
            "'/api/docs', { method: 'HEAD' }",
            "GET /api/docs/[[...path]]",
        ),
        (
            "new URL('/api/a', window.location.href).toString()",
            "GET /api/a",
        ),
        ("`${location.origin}/api/a`", "GET /api/a"),
        (
            "new Request('http://localhost:3000/api/a', { method: 'POST' })",
            "POST /api/a",
        ),
        (
            "id ? '/api/a' : '/api/b', { method: id ? 'POST' : 'GET' }",
            "POST /api/a, GET /api/b",
        ),
        ("'https://other.example/api/a'", ""),
        ("'/logo.svg'", ""),
        ("`${process.env.BACKEND}/api/not-ours`", ""),
    ];
    for (arguments, expected) in cases {
        assert_eq!(
            reached("", &format!("fetch({arguments})")),
            expected,
            "{arguments}"
        );
    }
}

#[test]
fn what_matches_nothing_is_reported() {
    let cases = [
        ("'/api/gone'", "no route serves `/api/gone`"),
        ("'/api/files'", "no route serves"),
        ("'/api/a', { method: 'PUT' }", "exports no PUT"),
        ("'/api/a', { method: id }", "cannot tell the method"),
        ("`/api/${id}`", "cannot tell which route"),
        (
            "`${process.env.BASE}/api/a`",
            "give it with --var BASE=VALUE",
        ),
        (
            "`${process.env.BASE ?? '/v2'}/a`",
            "BASE, whose default is \"/v2\"",
        ),
        ("`https://${id}/api/a`", "cannot tell which route"),
        ("id", "cannot tell which route"),
    ];
    for (arguments, words) in cases {
        let app = page("", &format!("fetch({arguments})")).read();
        assert_problem(&app, "app/page.tsx:2", words, false);
        assert_eq!(pages(&app), ["/: "]);
    }
    assert_eq!(
        pages(
            &page("", "fetch(`${process.env.BASE}/api/a`)")
                .var("BASE", "")
                .clean()
        ),
        ["/: GET /api/a"]
    );
}

#[test]
fn clients_and_hooks_are_known() {
    let axios = "import axios from 'axios'; const api = axios.create({ baseURL: '/api' });";
    assert_eq!(
        reached(axios, "api.post('/a'); axios.delete('/api/b')"),
        "POST /api/a, DELETE /api/b"
    );
    assert_eq!(
        reached(axios, "axios({ url: '/api/a', method: 'post' }); api('b')"),
        "POST /api/a, GET /api/b"
    );
    assert_eq!(
        reached("import http from 'ky';", "http('/api/a')"),
        "GET /api/a"
    );
    let swr = "import useSWR from 'swr'; const post = (url) => fetch(url, { method: 'POST' });";
    assert_eq!(
        reached(swr, "useSWR(id ? '/api/a' : null); useSWR('/api/b', post)"),
        "GET /api/a, POST /api/b"
    );
    let query = "import { useQuery } from '@tanstack/react-query';";
    assert_eq!(
        reached(
            query,
            "useQuery({ queryKey: ['/api/a'], queryFn: () => fetch('/api/a') })"
        ),
        "GET /api/a"
    );
    assert_eq!(
        reached("", "console.log('/api/a'); id.startsWith('/api/a')"),
        ""
    );
}

#[test]
fn components_effects_and_links_are_followed() {
    let top = "import { memo, useCallback, useEffect, Component } from 'react';
        const List = memo(({ url, children }) => { useEffect(() => { load() }); const load = useCallback(() => fetch(url));
          return <ul>{children}</ul> });
        List.Item = ({ onGo }) => <li onClick={() => onGo('b')} />;
        class Old extends Component { componentDidMount() { fetch(this.props.url) } }
        const Unused = () => fetch('/api/gone');";
    let body = "return <><List url='/api/a'><List.Item onGo={(to) => fetch(`/api/${to}`)} /></List>
        {id && <a href='/api/items/export' />}<form action='/api/items' method='post' /><Old url='/api/docs' /></>";
    let expected =
        "GET /api/a, GET /api/b, GET /api/docs/[[...path]], POST /api/items, GET /api/items/export";
    assert_eq!(reached(top, body), expected);
}

#[test]
fn lazy_components_are_followed() {
    let top =
        "import dynamic from 'next/dynamic'; const A = dynamic(() => import('@/parts'), { ssr: false });
        const B = dynamic(() => import('@/parts').then((all) => all.B));";
    let parts = "export default () => fetch('/api/a'); export const B = () => fetch('/api/b'), C = () => fetch('/api/gone')";
    assert_eq!(
        pages(
            &page(top, "return <A><B /></A>")
                .file("parts.jsx", parts)
                .clean()
        ),
        ["/: GET /api/a, GET /api/b"]
    );
}

#[test]
fn layouts_and_slots_belong_to_the_pages_below_them() {
    let fetching = |path: &str| format!("export default () => fetch('/api/{path}')");
    let app = site()
        .raw("app/(shop)/layout.tsx", &fetching("a"))
        .raw("app/(shop)/cart/page.tsx", "export default () => null")
        .raw("app/(shop)/cart/[id]/page.js", "export default () => null")
        .raw("app/(shop)/@side/cart/page.tsx", &fetching("b"))
        .raw("app/(shop)/@side/default.tsx", &fetching("items"))
        .raw("app/(.)about/page.tsx", &fetching("b"))
        .raw("app/about/page.jsx", "export default () => null")
        .raw("app/_draft/page.tsx", &fetching("gone"))
        .clean();
    let expected = [
        "/about: GET /api/b",
        "/cart: GET /api/a, GET /api/b",
        "/cart/[id]: GET /api/a, GET /api/items",
    ];
    assert_eq!(pages(&app), expected);
}

#[test]
fn a_server_component_has_statements_of_its_own() {
    let top = "async function Total() { return <b>{await q('total')}</b> } export const generateMetadata = () => q('title');";
    let app = page(
        top,
        "return <form action={async () => { 'use server'; q('save') }}><Total /></form>",
    )
    .clean();
    assert_eq!(
        texts(&app.pages[0].uses.statements),
        ["save", "title", "total"]
    );
}

#[test]
fn a_base_url_whose_default_is_the_app_itself_needs_no_var() {
    let request = |default| format!("fetch(`${{process.env.BASE || '{default}'}}/a`)");
    for default in ["/api", "http://localhost:3000/api"] {
        assert_eq!(reached("", &request(default)), "GET /api/a");
    }
    let elsewhere = page("", &request("https://api.example.com")).read();
    assert_problem(&elsewhere, &format!("{PAGE}:2"), "--var BASE", false);
}

#[test]
fn a_request_that_is_met_often_does_not_use_up_the_steps() {
    let top = format!(
        "const towns = [{}], tidy = () => towns.map((town) => `${{town}}!`);
         const send = () => {{ fetch('/api/a'); tidy() }};",
        "'town',".repeat(2_000)
    );
    let body = "send();".repeat(300) + "fetch('/api/b')";
    assert_eq!(reached(&top, &body), "GET /api/a, GET /api/b");
}
