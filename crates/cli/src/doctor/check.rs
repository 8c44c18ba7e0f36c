//! The checks, and which of them depend on which.

use serde::Serialize;

/// The report lists the checks in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Settings,
    Credentials,
    SigningSecret,
    Ledger,
    Queue,
    Alarms,
    FivetranKey,
    Destinations,
    Connections,
    Rules,
    Names,
    Runs,
    SignIn,
    Privileges,
    ReaderViews,
    Tables,
    FutureGrants,
    ReadBack,
    Webhook,
    Delivery,
}

impl Check {
    /// The checks that are reported even if they did not run, each with those that it needs.
    pub const ALWAYS_REPORTED: &[(Self, &[Self])] = &[
        (Self::Settings, &[]),
        (Self::Credentials, &[Self::Settings]),
        (Self::SigningSecret, &[Self::Settings]),
        (Self::Ledger, &[Self::Settings]),
        (Self::FivetranKey, &[Self::Credentials, Self::Settings]),
        (Self::Destinations, &[Self::FivetranKey, Self::Settings]),
        (Self::SignIn, &[Self::Credentials, Self::Settings]),
        (Self::Privileges, &[Self::SignIn]),
        (
            Self::Tables,
            &[Self::SignIn, Self::Destinations, Self::Settings],
        ),
        (Self::FutureGrants, &[Self::Tables]),
        (Self::ReadBack, &[Self::Tables]),
        (Self::Webhook, &[Self::FivetranKey, Self::Settings]),
        (Self::Delivery, &[Self::Webhook]),
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Settings => "settings",
            Self::Credentials => "credentials",
            Self::SigningSecret => "signing-secret",
            Self::Ledger => "ledger",
            Self::Queue => "queue",
            Self::Alarms => "alarms",
            Self::FivetranKey => "fivetran-key",
            Self::Destinations => "destinations",
            Self::Connections => "connections",
            Self::Rules => "rules",
            Self::Names => "names",
            Self::Runs => "runs",
            Self::SignIn => "sign-in",
            Self::Privileges => "privileges",
            Self::ReaderViews => "reader-views",
            Self::Tables => "tables",
            Self::FutureGrants => "future-grants",
            Self::ReadBack => "read-back",
            Self::Webhook => "webhook",
            Self::Delivery => "delivery",
        }
    }
}

impl Serialize for Check {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
