mod builders;
mod graph;
mod handover;
mod limits;
mod modules;
mod pages;
mod pages_router;
mod queries;
mod routes;
mod sample;
mod values;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::{AppCode, PLACEHOLDER, Statement, extract};

const ROUTE: &str = "app/api/x/route.ts";
const PAGE: &str = "app/page.tsx";
/// Put before each script, on its first line, so that `q(sql)` is a query.
const PRELUDE: &str = "import { querySnowflake as q } from '@/lib/snowflake'; ";
const NONE: [&str; 0] = [];

/// An app in a temporary folder.
struct Project {
    dir: TempDir,
    vars: BTreeMap<String, String>,
}

fn project() -> Project {
    Project {
        dir: TempDir::new().unwrap(),
        vars: BTreeMap::new(),
    }
    .raw("package.json", r#"{"name": "shop"}"#)
    .raw(
        "tsconfig.json",
        r#"{"compilerOptions": {"paths": {"@/*": ["./*"]}}}"#,
    )
}

/// An app with one GET handler, whose request is `req`.
fn handler(body: &str) -> Project {
    project().file(
        ROUTE,
        &format!("export async function GET(req, ctx) {{ {body} }}"),
    )
}

fn sql_of(body: &str) -> Vec<String> {
    handler(body).sql()
}

impl Project {
    fn path(&self) -> &Path {
        self.dir.path()
    }

    fn raw(self, path: &str, text: &str) -> Self {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    fn file(self, path: &str, code: &str) -> Self {
        self.raw(path, &format!("{PRELUDE}{code}"))
    }

    fn var(mut self, name: &str, value: &str) -> Self {
        self.vars.insert(name.into(), value.into());
        self
    }

    fn read(&self) -> AppCode {
        extract(self.path(), None, &self.vars).unwrap()
    }

    /// The app, which must have no problems.
    fn clean(&self) -> AppCode {
        let app = self.read();
        assert_eq!(app.problems, []);
        app
    }

    fn sql(&self) -> Vec<String> {
        texts(
            self.clean()
                .routes
                .iter()
                .flat_map(|route| &route.uses.statements),
        )
    }
}

/// Sorted, with each placeholder shown as `<its source>`.
fn texts<'s>(statements: impl IntoIterator<Item = &'s Statement>) -> Vec<String> {
    let shown = statements.into_iter().map(|statement| {
        assert_eq!(
            statement.text.matches(PLACEHOLDER).count(),
            statement.placeholders.len()
        );
        let show = |text: String, placeholder: &super::Placeholder| {
            text.replacen(PLACEHOLDER, &format!("<{}>", placeholder.source), 1)
        };
        statement
            .placeholders
            .iter()
            .fold(statement.text.clone(), show)
    });
    let mut shown: Vec<_> = shown.collect();
    shown.sort();
    shown
}

fn routes(app: &AppCode) -> Vec<String> {
    let line = |route: &super::Route| {
        format!(
            "{} {}: {}",
            route.endpoint.method,
            route.endpoint.path,
            texts(&route.uses.statements).join("; ")
        )
    };
    app.routes.iter().map(line).collect()
}

fn pages(app: &AppCode) -> Vec<String> {
    let line = |page: &super::Page| {
        let routes: Vec<_> = page
            .uses
            .routes
            .iter()
            .map(|route| format!("{} {}", route.method, route.path))
            .collect();
        format!("{}: {}", page.path, routes.join(", "))
    };
    app.pages.iter().map(line).collect()
}

#[track_caller]
fn assert_problem(app: &AppCode, place: &str, words: &str, incomplete: bool) {
    let [problem] = app.problems.as_slice() else {
        panic!("not one problem: {:#?}", app.problems)
    };
    assert_eq!(
        format!("{}:{}", problem.file, problem.line),
        place,
        "{problem:?}"
    );
    assert!(problem.message.contains(words), "{problem:?}");
    assert_eq!(app.is_complete(), !incomplete);
}
