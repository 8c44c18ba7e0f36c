//! Puts the page's files and the data into one file that fetches nothing.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

const TEMPLATE: &str = include_str!("page/index.html");
const STYLES: [&str; 3] = [
    include_str!("page/base.css"),
    include_str!("page/pages.css"),
    include_str!("page/explorer.css"),
];
/// They become one module, so each comes after those that it imports, and no two may declare the same name.
const MODULES: [&str; 14] = [
    include_str!("page/dom.js"),
    include_str!("page/graph.js"),
    include_str!("page/address.js"),
    include_str!("page/labels.js"),
    include_str!("page/search.js"),
    include_str!("page/search_box.js"),
    include_str!("page/walk.js"),
    include_str!("page/layout.js"),
    include_str!("page/diagram.js"),
    include_str!("page/panel.js"),
    include_str!("page/table_list.js"),
    include_str!("page/overview.js"),
    include_str!("page/connection.js"),
    include_str!("page/main.js"),
];

pub fn page(json: &str) -> String {
    // A browser hashes a line's end as a bare line feed, whatever the checkout made of it.
    let style = STYLES.concat().replace('\r', "");
    let script = MODULES.map(without_imports).concat();
    let policy = format!(
        "default-src 'none'; script-src {}; style-src {}; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        hash_source(&script),
        hash_source(&style)
    );
    // The data goes in last, so that no name is taken for a placeholder. With no `<`, none can end its element.
    (TEMPLATE.replace("@policy@", &policy))
        .replace("@style@", &style)
        .replace("@script@", &script)
        .replace("@data@", &json.replace('<', "\\u003c"))
}

fn without_imports(module: &str) -> String {
    let mut kept = String::new();
    let mut is_import = false;
    for line in module.lines() {
        is_import |= line.starts_with("import ");
        if !is_import {
            kept.extend([line, "\n"]);
        }
        is_import &= !line.ends_with(';');
    }
    kept
}

fn hash_source(text: &str) -> String {
    let hash = digest(&SHA256, text.as_bytes());
    format!("'sha256-{}'", BASE64_STANDARD.encode(hash))
}
