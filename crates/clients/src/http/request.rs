//! A request, kept as data so that it can be sent again.

use std::collections::BTreeMap;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use crate::error::{ErrorKind, Result};

pub struct Request {
    /// Messages name the receiver by this.
    pub(super) vendor: &'static str,
    method: Method,
    pub(super) url: Url,
    headers: BTreeMap<&'static str, String>,
    body: Option<String>,
    /// The response may have this many bytes at most.
    pub(super) limit: usize,
    /// A 2xx counts as success only if its body passes this test.
    pub(super) is_success_body: fn(&[u8]) -> bool,
    pub(super) has_own_limit: bool,
}

/// Headers that prove who calls, and the secrets in them, which are cut from any error that echoes them.
#[derive(Default)]
pub struct Authorization {
    headers: HeaderMap,
    pub(super) secrets: Vec<SecretString>,
}

impl Authorization {
    pub fn new(scheme: &str, token: SecretString) -> Result<Self> {
        let mut value = HeaderValue::try_from(format!("{scheme} {}", token.expose_secret()))
            .map_err(|_| {
                ErrorKind::Config
                    .error("a credential holds a line break or a control character; store it again")
            })?;
        value.set_sensitive(true);
        Ok(Self {
            headers: HeaderMap::from_iter([(AUTHORIZATION, value)]),
            secrets: vec![token],
        })
    }

    pub fn with_header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }

    pub fn hiding(mut self, secret: &SecretString) -> Self {
        self.secrets.push(secret.clone());
        self
    }
}

impl Request {
    /// Each of `segments` stays one segment, whatever it holds.
    pub fn new(
        vendor: &'static str,
        method: Method,
        base: &Url,
        segments: &[&str],
        limit: usize,
    ) -> Result<Self> {
        if let Some(segment) = segments
            .iter()
            .find(|segment| matches!(**segment, "" | "." | ".."))
        {
            return Err(ErrorKind::Transient.error(format!(
                "the name {segment:?} cannot be part of a URL of {vendor}"
            )));
        }
        let mut url = base.clone();
        let encoded: String = segments
            .iter()
            .map(|segment| format!("/{}", encode(segment).replace("%3A", ":")))
            .collect();
        url.set_path(&format!("{}{encoded}", base.path().trim_end_matches('/')));
        Ok(Self {
            method,
            headers: [("accept", "application/json".into())].into(),
            ..Self::download(vendor, url, limit)
        })
    }

    pub fn download(vendor: &'static str, url: Url, limit: usize) -> Self {
        Self {
            vendor,
            method: Method::GET,
            url,
            headers: BTreeMap::new(),
            body: None,
            limit,
            is_success_body: |_| true,
            has_own_limit: false,
        }
    }

    /// Replaces the query. Spaces go as `%20`: not every server reads `+` as one.
    pub fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        let pairs: Vec<String> = pairs
            .iter()
            .map(|(key, value)| format!("{key}={}", encode(value)))
            .collect();
        self.url.set_query(Some(&pairs.join("&")));
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.into());
        self
    }

    pub fn expecting(self, is_success_body: fn(&[u8]) -> bool) -> Self {
        Self {
            is_success_body,
            ..self
        }
    }

    /// A 429 is then about this request alone. It gets a few retries, and holds no other request back.
    pub fn with_own_limit(mut self) -> Self {
        self.has_own_limit = true;
        self
    }

    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub fn json(mut self, body: &Value) -> Self {
        self.body = Some(body.to_string());
        self
    }

    pub(super) fn build(&self, client: &Client, authorization: &Authorization) -> RequestBuilder {
        let mut request = client
            .request(self.method.clone(), self.url.clone())
            .headers(authorization.headers.clone())
            .header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        if let Some(body) = &self.body {
            request = request.body(body.clone());
        }
        request
    }
}

fn encode(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_in_paths_and_queries() {
        let base = Url::parse("https://example.com/proxy/").unwrap();
        let request = Request::new(
            "x",
            Method::GET,
            &base,
            &["v1", "a/b ?#%2e\\\t", "x:get"],
            1,
        )
        .unwrap();
        let request = request.query(&[("type", "External Node&x=+")]);
        assert_eq!(
            request.url.as_str(),
            "https://example.com/proxy/v1/a%2Fb%20%3F%23%252e%5C%09/x:get?type=External%20Node%26x%3D%2B"
        );
        assert!(Request::new("x", Method::GET, &base, &["v1", ".."], 1).is_err());
    }
}
