//! Log lines. Libraries are heard only from `warn` up: below that they print whole events and signed headers.

use serde_json::{Map, Value};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_serde::fields::AsMap;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::error::{ErrorKind, Result};

/// The name of every crate of ours starts with this, so one filter covers them all.
const OURS: &str = "fivetran_lineage";

/// An event's fields. One named `json` holds an object, whose keys are added to the others.
pub type Fields = Map<String, Value>;

/// `setting` is a level, or directives as `RUST_LOG` takes them.
pub fn start(setting: Option<&str>, default: Level, write: fn(Level, Fields)) -> Result<()> {
    let level = setting.map_or(Ok(default.into()), |setting| level_of(setting, default))?;
    let filter = Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target(OURS, level);
    // It fails only if there is a subscriber already, which will do.
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry()
            .with(Lines(write))
            .with(filter),
    );
    Ok(())
}

fn level_of(setting: &str, default: Level) -> Result<LevelFilter> {
    let refusal = || {
        ErrorKind::Config.error(format!(
            "RUST_LOG is {setting:?}: give error, warn, info, debug or trace"
        ))
    };
    let targets: Targets = setting
        .to_ascii_lowercase()
        .replace("fatal", "error")
        .parse()
        .map_err(|_| refusal())?;
    let own = targets
        .iter()
        .find(|(target, _)| *target == OURS)
        .map(|(_, level)| level);
    Ok(own.or(targets.default_level()).unwrap_or(default.into()))
}

struct Lines(fn(Level, Fields));

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(event.field_map()) else {
            return;
        };
        if let Some(Value::String(json)) = fields.remove("json") {
            fields.append(&mut serde_json::from_str(&json).unwrap_or_default());
        }
        self.0(*event.metadata().level(), fields);
    }
}
