//! Recognises the calls that make an HTTP request, and records their URLs and methods.

use super::guard::hash;
use super::query::names_other_database;
use super::string::{BYTES_PER_STEP, as_text};
use super::text::Text;
use super::value::{Unknown, Value, nth};
use super::{PLACEHOLDER, Request, Walk};
use crate::words::reads_as_sql;

const VERBS: [&str; 7] = ["get", "post", "put", "patch", "delete", "head", "options"];
/// Packages whose default export is called like `fetch`.
const CLIENTS: [&str; 6] = [
    "axios",
    "ky",
    "ofetch",
    "redaxios",
    "node-fetch",
    "cross-fetch",
];

/// SQL is looked for this deep in a request's options, as in `{body: JSON.stringify({statement})}`.
const MAX_BODY_DEPTH: usize = 6;

impl<'a> Walk<'a, '_> {
    /// Records the call and returns its result, if it is a request.
    pub fn http_call(
        &mut self,
        callee: &Unknown<'a>,
        arguments: &[Value<'a>],
    ) -> Option<Value<'a>> {
        let first = nth(arguments, 0);
        let second = nth(arguments, 1);
        let name = callee.name();
        let is_client = CLIENTS.contains(&callee.origin);
        let is_client_itself = callee.id == hash((callee.origin, Some("default")))
            || name.is_empty()
            || name == "request"
            || name.eq_ignore_ascii_case(callee.origin);
        match name {
            "fetch" | "$fetch" => self.fetch(callee, &first, &second),
            _ if is_client && is_client_itself => self.fetch(callee, &first, &second),
            _ if VERBS.contains(&name) && (is_client || is_api_path(&first)) => {
                let url = self.with_base(callee, &first);
                self.request(&url, &self.text(name));
                self.send_body(&url, &second);
                self.hand_over(&nth(arguments, 2));
            }
            _ if callee.origin.starts_with("swr")
                && (name.starts_with("useSWR") || name == "preload") =>
            {
                self.swr(&first, &second);
                self.hand_over(&nth(arguments, 2));
            }
            "sendBeacon" => self.request(&first, &self.text("POST")),
            "open" if is_api_path(&second) => self.request(&second, &first),
            "EventSource" | "open" | "assign" if is_api_path(&first) => {
                self.request(&first, &Value::Undefined)
            }
            // The AI SDK posts to the route that its option `api` names.
            "useChat" | "useCompletion" | "DefaultChatTransport"
                if self.member(&first, "transport").is_nullish() =>
            {
                let default = self.text(if name == "useCompletion" {
                    "/api/completion"
                } else {
                    "/api/chat"
                });
                let api = self.member(&first, "api");
                self.request(
                    if api.is_nullish() { &default } else { &api },
                    &self.text("POST"),
                );
                self.hand_over(&first);
            }
            // A package's own fetcher or data hook.
            _ if is_api_path(&first)
                && (name.starts_with("use") || name.to_ascii_lowercase().contains("fetch")) =>
            {
                if self.is_function(&second) {
                    self.swr(&first, &second)
                } else {
                    self.fetch(callee, &first, &second)
                }
            }
            _ => return None,
        }
        Some(self.runtime())
    }

    /// Records `fetch(url, options)`, or a call with one object that holds both.
    fn fetch(&mut self, callee: &Unknown<'a>, target: &Value<'a>, options: &Value<'a>) {
        self.each(target, |walk, target| {
            let (url, options) = match target {
                Value::Object(_) => (
                    walk.member(target, "url"),
                    if options.is_nullish() {
                        target
                    } else {
                        options
                    },
                ),
                _ => (target.clone(), options),
            };
            let url = walk.with_base(callee, &url);
            let method = walk.member(options, "method");
            walk.request(&url, &method);
            walk.send_body(&url, options);
            Value::Undefined
        });
    }

    /// Takes the SQL in a request's body for a query, unless the URL says that it goes somewhere else.
    fn send_body(&mut self, url: &Value<'a>, options: &Value<'a>) {
        self.hand_over(options);
        let body = self.member(options, "body");
        for text in [url, options, &body] {
            self.note_spliced_sql(text);
        }
        let urls: Vec<_> = url
            .alternatives()
            .iter()
            .map(|(_, url)| as_text(url, self.site))
            .collect();
        if !urls.iter().any(|url| may_reach_snowflake(url)) {
            return;
        }
        let is_sql_api = urls.iter().any(|url| url.chars.contains("/statements"));
        let mut pending = vec![(String::new(), options.clone(), 0)];
        while let Some((key, value, depth)) = pending.pop() {
            let holds_sql = match key.to_ascii_lowercase().as_str() {
                "statement" if is_sql_api => true,
                // The app's own route reports the SQL that it cannot know.
                "sql" | "sqltext" if !is_api_path(url) => true,
                key => {
                    ["sql", "statement", "query", "body"]
                        .iter()
                        .any(|word| key.contains(word))
                        && value.has_text(reads_as_sql)
                }
            };
            if holds_sql && !value.is_nullish() {
                self.run_sql(&value);
            } else if depth < MAX_BODY_DEPTH {
                for (_, value) in value.alternatives() {
                    let parts = match &value {
                        Value::Object(id) => self.entries(*id),
                        Value::Unknown(json) if json.origin == "JSON" => {
                            let data = json.made_from.iter().flat_map(|all| all.iter());
                            data.map(|data| (String::new(), data.clone())).collect()
                        }
                        _ => Vec::new(),
                    };
                    pending.extend(parts.into_iter().map(|(key, part)| (key, part, depth + 1)));
                }
            }
        }
    }

    /// Puts the base URL of a client from `axios.create` or the like before a path.
    fn with_base(&mut self, client: &Unknown<'a>, url: &Value<'a>) -> Value<'a> {
        let Some([options @ Value::Object(_), ..]) = client.made_from.as_deref() else {
            return url.clone();
        };
        let bases = ["baseURL", "prefixUrl"].map(|name| self.member(options, name));
        let Some(base) = bases.iter().find(|base| !base.is_nullish()) else {
            return url.clone();
        };
        let base = self.stringify(base, self.site);
        self.each(url, |walk, url| {
            let path = as_text(url, walk.site);
            if path.chars.starts_with("http://") || path.chars.starts_with("https://") {
                return url.clone();
            }
            let separator = walk.text(if path.chars.starts_with('/') { "" } else { "/" });
            let base = walk.concat(&base, &separator, walk.site);
            // The request is reported where its path is written, not where the client is made.
            let start = walk.concat(&Text::known("", path.site).into(), &base, walk.site);
            walk.concat(&start, url, walk.site)
        })
    }

    /// SWR gives the key to the fetcher, and does nothing while the key is falsy.
    fn swr(&mut self, key: &Value<'a>, fetcher: &Value<'a>) {
        let key = self.each(key, |walk, key| {
            let page = [walk.runtime(), walk.runtime()];
            if walk.is_function(key) {
                walk.call(key, &Value::Undefined, &page, walk.site)
            } else {
                key.clone()
            }
        });
        self.each(&key, |walk, key| {
            if key.truth() == Some(false) {
                return Value::Undefined;
            }
            if walk.is_function(fetcher) {
                let arguments = [key.clone(), walk.runtime()];
                walk.call(fetcher, &Value::Undefined, &arguments, walk.site);
            } else {
                let url = if matches!(key, Value::Object(_)) {
                    walk.member(key, "0")
                } else {
                    key.clone()
                };
                walk.request(&url, &Value::Undefined);
            }
            Value::Undefined
        });
    }

    /// `location.href = "/api/export"` is a request too.
    pub fn navigation(&mut self, owner: &Value<'a>, key: &Value<'a>, url: &Value<'a>) {
        if matches!(owner, Value::Unknown(_))
            && matches!(key.as_str(), Some("href" | "location"))
            && is_api_path(url)
        {
            self.request(url, &Value::Undefined);
        }
    }

    /// Records each URL with each method that can go with it. No method means GET.
    pub fn request(&mut self, url: &Value<'a>, method: &Value<'a>) {
        self.note_finding();
        self.each(url, |walk, url| {
            if url.is_nullish() {
                return Value::Undefined;
            }
            let text = as_text(url, walk.site);
            let site = if matches!(url, Value::Text(_)) {
                text.site
            } else {
                walk.first_passed(url)
            };
            walk.each(method, |walk, method| {
                let method = if method.is_nullish() {
                    Some("GET".into())
                } else {
                    method.as_str().map(str::to_uppercase)
                };
                if walk.spend(1 + text.chars.len() / BYTES_PER_STEP) {
                    let setting = text
                        .placeholders
                        .first()
                        .and_then(|fragment| walk.setting(fragment));
                    let request = Request {
                        setting,
                        url: text.chars.clone(),
                        method,
                        site,
                    };
                    if walk.reached.requests.insert(request) {
                        walk.renew_budgets();
                    }
                }
                Value::Undefined
            })
        });
    }
}

pub fn is_api_path(value: &Value) -> bool {
    value.has_text(|url| url.trim_start_matches(PLACEHOLDER).starts_with("/api/"))
}

/// Returns false if the URL writes out somebody else's host, or if it or its variable names another database.
fn may_reach_snowflake(url: &Text) -> bool {
    let host = url
        .chars
        .split_once("://")
        .and_then(|(_, rest)| rest.split(['/', ':']).next());
    let is_foreign = host.is_some_and(|host| {
        !host.contains("snowflake")
            && !host.ends_with(PLACEHOLDER)
            && !matches!(host, "localhost" | "127.0.0.1")
    });
    let mut settings = url
        .placeholders
        .iter()
        .flat_map(|fragment| &fragment.setting);
    !is_foreign
        && !names_other_database(&url.chars)
        && !settings.any(|setting| names_other_database(&setting.name))
}
