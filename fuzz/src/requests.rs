//! What reaches the webhook.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fivetran_lineage::parse_request;
use fivetran_lineage_core::WebhookKind;
use fivetran_lineage_core::event::Trigger;
use fivetran_lineage_core::fivetran::webhook::{self, Payload};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::Sha256;

const KEY: &str = "a key that no seed was signed with";

/// Only a successful sync of a usable connection is acted on, and its time survives the queue and an event.
pub fn webhook(body: &[u8]) {
    let parse = |sole| webhook::parse(body, sole, Timestamp::UNIX_EPOCH);
    let Ok(payload) = parse(None) else { return };
    assert_eq!(
        parse(Some("sole")).as_ref(),
        Ok(&payload),
        "CONNECTOR_ID overrode the body"
    );
    let Payload::WebhookEvent(event) = payload else {
        return;
    };

    let id = &event.connection;
    assert!(
        id.trim() == id && id.len() <= 256 && !matches!(id.as_str(), "" | "." | ".."),
        "{id:?}"
    );
    if matches!(event.kind, WebhookKind::Synced | WebhookKind::SyncedHistory) {
        let json: Value = serde_json::from_slice(body).unwrap();
        let status = &json["data"]["status"];
        assert!(json["event"] == "sync_end" && (status.is_null() || status == "SUCCESSFUL"));
    }
    let queued = serde_json::to_string(&event.trigger).unwrap();
    assert_eq!(
        serde_json::from_str::<Trigger>(&queued).unwrap(),
        event.trigger
    );
    // RFC 3339, which `eventTime` must be, has four digits for the year and no sign.
    let time = format!("{:.3}", event.trigger.created);
    assert_eq!(time.len(), "2026-01-31T08:00:00.000Z".len(), "{time}");
}

/// No event passes without the key, and with it any body arrives intact.
pub fn gateway(input: &[u8]) {
    let is_signed = |event: Value| {
        let request = parse_request(event)?;
        (request.signature?.signs(&request.body, &KEY.into())).then_some(request.body)
    };
    let Ok(Value::Object(mut event)) = serde_json::from_slice(input) else {
        return;
    };
    assert_eq!(is_signed(event.clone().into()), None);

    let mac = Hmac::<Sha256>::new_from_slice(KEY.as_bytes())
        .unwrap()
        .chain_update(input);
    let headers =
        json!({"X-Fivetran-Signature-256": hex::encode_upper(mac.finalize().into_bytes())});
    event.remove("multiValueHeaders");
    event.insert("headers".into(), headers);
    for (body, is_encoded) in [
        (BASE64_STANDARD.encode(input), true),
        (String::from_utf8_lossy(input).into(), false),
    ] {
        event.extend([
            ("body".into(), json!(body)),
            ("isBase64Encoded".into(), json!(is_encoded)),
        ]);
        assert_eq!(is_signed(event.clone().into()).as_deref(), Some(input));
    }
}
