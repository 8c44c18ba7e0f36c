//! Finds the route and page files by the conventions of the App Router and the Pages Router.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use super::resolve::EXTENSIONS;
use super::sources::Sources;

/// Files that are rendered around, in place of, or as a picture of every page below their folder.
#[rustfmt::skip]
const SURROUNDING: [&str; 12] = [
    "layout", "template", "loading", "error", "global-error", "not-found", "forbidden", "unauthorized",
    "opengraph-image", "twitter-image", "icon", "apple-icon",
];
/// Files beside the routers that Next.js runs by itself, each with the name of its node. Next.js 16 calls
/// middleware a proxy.
const HOOKS: [(&str, &str); 3] = [
    ("middleware", "MIDDLEWARE"),
    ("proxy", "MIDDLEWARE"),
    ("instrumentation", "INSTRUMENTATION"),
];

#[derive(Default)]
pub struct Tree {
    /// The App Router's route files, by URL path. Each exports a handler for each of its methods.
    pub routes: BTreeMap<String, Vec<PathBuf>>,
    /// The Pages Router's API files, the sitemaps and `robots`, by URL path. Each has one handler for all methods.
    pub handlers: BTreeMap<String, PathBuf>,
    /// The files that take part in rendering each page, by URL path.
    pub pages: BTreeMap<String, Vec<PathBuf>>,
}

/// Returns `None` if the app has the folder of neither router.
pub fn find(root: &Path, sources: &mut Sources) -> Option<Tree> {
    // Next.js ignores a folder in src/ when there is one of the same name beside src/.
    let folder = |name| {
        [root.join(name), root.join("src").join(name)]
            .into_iter()
            .find(|path| path.is_dir())
    };
    let app = folder("app");
    let pages = folder("pages");
    let mut tree = app.as_deref().map(|app| app_router(app, sources));
    if let Some(pages) = pages {
        add_pages_router(tree.get_or_insert_default(), &pages, sources);
    }
    tree
}

/// Returns the files of [`HOOKS`] that the app has, each with the name of its node.
pub fn hooks(root: &Path) -> Vec<(&'static str, PathBuf)> {
    let mut found = Vec::new();
    for folder in [root.into(), root.join("src")] {
        for (stem, node) in HOOKS {
            let files = EXTENSIONS.map(|extension| folder.join(stem).with_extension(extension));
            found.extend(
                files
                    .into_iter()
                    .find(|file| file.is_file())
                    .map(|file| (node, file)),
            );
        }
    }
    found
}

/// Lists the files under a router's folder, and reports what cannot be listed.
fn list(folder: &Path, keep: fn(&DirEntry) -> bool, sources: &mut Sources) -> Vec<DirEntry> {
    let mut files = Vec::new();
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != "node_modules" && keep(entry)) {
        match entry {
            Ok(link) if link.depth() > 0 && link.path_is_symlink() && link.path().is_dir() => {
                let message = "links to folders are not followed; move the folder here if it holds routes or pages";
                sources.report_file(link.path(), 1, message.into());
            }
            Ok(entry) => files.push(entry),
            Err(error) => {
                let cause = error
                    .io_error()
                    .map(ToString::to_string)
                    .unwrap_or_default();
                let message = format!("cannot list this folder: {cause}; check its permissions");
                sources.report_file(error.path().unwrap_or(folder), 1, message);
            }
        }
    }
    files
}

fn add_pages_router(tree: &mut Tree, pages: &Path, sources: &mut Sources) {
    let files = list(pages, |_| true, sources);
    let shell = files
        .iter()
        .find(|entry| entry.depth() == 1 && role(entry) == Some("_app"));
    for entry in &files {
        let Some(stem) = role(entry).filter(|stem| !stem.ends_with(".d")) else {
            continue;
        };
        if entry.depth() == 1 && matches!(stem, "_app" | "_document" | "_error") {
            continue;
        }
        let relative = entry.path().strip_prefix(pages).unwrap_or(entry.path());
        let folders = relative
            .parent()
            .into_iter()
            .flatten()
            .map(|name| name.to_string_lossy());
        let segments: Vec<_> = folders
            .chain((stem != "index").then(|| stem.into()))
            .collect();
        let path = format!("/{}", segments.join("/"));
        if segments.first().is_some_and(|first| first == "api") {
            tree.handlers.insert(path, entry.path().into());
        } else {
            let rendered = shell
                .into_iter()
                .chain([entry])
                .map(|file| file.path().into());
            tree.pages.entry(path).or_default().extend(rendered);
        }
    }
}

fn app_router(app: &Path, sources: &mut Sources) -> Tree {
    let mut tree = Tree::default();
    let mut pages = Vec::new();
    let mut surrounding: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    // Each is a slot's folder with its `default` file.
    let mut defaults = Vec::new();
    for entry in list(app, is_routable, sources) {
        let file = entry.path();
        let (Some(folder), Some(role)) = (file.parent(), role(&entry)) else {
            continue;
        };
        let path = || url_path(folder.strip_prefix(app).unwrap_or(folder));
        let beside = |name| format!("{}/{name}", path().trim_end_matches('/'));
        match role {
            "route" => tree.routes.entry(path()).or_default().push(file.into()),
            "sitemap" => _ = tree.handlers.insert(beside("sitemap.xml"), file.into()),
            "robots" => _ = tree.handlers.insert(beside("robots.txt"), file.into()),
            "page" => pages.push((path(), file.to_path_buf())),
            "default" if is_slot(folder) => {
                defaults.push((folder.to_path_buf(), file.to_path_buf()))
            }
            _ if SURROUNDING.contains(&role) => surrounding
                .entry(folder.into())
                .or_default()
                .push(file.into()),
            _ => {}
        }
    }
    for (path, page) in pages {
        let files = tree.pages.entry(path).or_default();
        files.extend(
            page.ancestors()
                .filter_map(|folder| surrounding.get(folder))
                .flatten()
                .cloned(),
        );
        files.push(page);
    }
    for files in tree.pages.values_mut() {
        for (slot, default) in &defaults {
            let below = |folder: &Path| files.iter().any(|file| file.starts_with(folder));
            if slot.parent().is_some_and(below) && !below(slot) {
                files.push(default.clone());
            }
        }
        files.sort();
        files.dedup();
    }
    tree
}

fn is_routable(entry: &DirEntry) -> bool {
    !entry.file_name().to_string_lossy().starts_with('_')
}

fn is_slot(folder: &Path) -> bool {
    folder
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
}

/// A source file's name without its extension.
fn role(entry: &DirEntry) -> Option<&str> {
    let (stem, extension) = entry.file_name().to_str()?.rsplit_once('.')?;
    (EXTENSIONS.contains(&extension) && !entry.file_type().is_dir()).then_some(stem)
}

fn url_path(folder: &Path) -> String {
    let mut segments = Vec::new();
    for name in folder {
        let name = name.to_string_lossy();
        let mut name = name.as_ref();
        // An intercepting folder renders the page at the path that its marker points to.
        if let Some(rest) = name.strip_prefix("(...)") {
            segments.clear();
            name = rest;
        }
        while let Some(rest) = name.strip_prefix("(..)") {
            segments.pop();
            name = rest;
        }
        name = name.strip_prefix("(.)").unwrap_or(name);
        let is_group = name.starts_with('(') && name.ends_with(')');
        if !is_group && !name.starts_with('@') && !name.is_empty() {
            segments.push(percent_decode_str(name).decode_utf8_lossy().into_owned());
        }
    }
    format!("/{}", segments.join("/"))
}
