//! The stand-ins and the real clients, which many histories use in turn.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use fivetran_lineage_clients::aws::{Aws, CredentialStore};
use fivetran_lineage_clients::config::{Settings, Variables};
use fivetran_lineage_clients::fivetran::Fivetran;
use fivetran_lineage_clients::http::RetryPolicy;
use fivetran_lineage_core::Reason;
use fivetran_lineage_sync::publish::Publisher;
use simulator::snowflake::{DeleteType, Variant};

use super::alarms::ALARMING;
use super::fault_injector::FaultInjector;
use super::script::{Rules, Setup};

pub const LEDGER: &str = "ledger";
/// This is so long that no load on the machine makes a request time out, or a run meet its deadline.
pub const AMPLE: Duration = Duration::from_secs(10 * 60);

pub type Items = BTreeMap<(String, String), simulator::aws::Item>;

pub struct Harness {
    pub fivetran: simulator::Fivetran,
    pub snowflake: simulator::Snowflake,
    pub aws: simulator::Aws,
    pub fault_injector: FaultInjector,
    /// Two runs that race are two processes, so each has a publisher of its own.
    pub publishers: [Rc<Publisher>; 2],
    /// A run that reports one of these raises an alarm.
    pub alarming: Vec<Reason>,
    /// It is bound to the account, so that the first run's binding does not set a history apart.
    pub empty_ledger: Items,
    /// A publisher may be keeping a catalog for the rules on record, with the settings of its time.
    has_had_rules: bool,
    aws_clients: Aws,
}

impl Harness {
    pub async fn start() -> Self {
        let fivetran = simulator::Fivetran::start();
        let snowflake = simulator::Snowflake::start();
        let aws = simulator::Aws::start();
        aws.state().dynamodb.create_table(LEDGER);
        let settings = settings(&fivetran, &snowflake, &[]);
        let aws_clients = aws_on_loopback(&aws.url(), settings.retry_policy).await;
        let publisher = async || {
            Rc::new(
                Publisher::new(settings.clone(), &aws_clients)
                    .await
                    .unwrap(),
            )
        };
        let publishers = [publisher().await, publisher().await];
        publishers[0].catalog_in_force().await.unwrap();
        let empty_ledger = aws.state().dynamodb.tables[LEDGER].clone();
        let fault_injector = FaultInjector::before(&fivetran, &snowflake, &aws);
        Self {
            fivetran,
            snowflake,
            aws,
            fault_injector,
            publishers,
            alarming: ALARMING.into(),
            empty_ledger,
            has_had_rules: false,
            aws_clients,
        }
    }

    pub async fn prepare(&mut self, setup: &Setup) {
        let tables = [(LEDGER.into(), self.empty_ledger.clone())];
        self.aws.state().dynamodb.tables = tables.into();
        self.aws.state().dynamodb.applied_tokens.clear();
        self.fivetran.state().quota = Default::default();
        *self.snowflake.state() = Default::default();
        self.snowflake.state().variant = Variant {
            get_deployed: setup.can_read_back,
            // Either of the two DELETEs can be the one that takes effect.
            delete_type: if setup.can_read_back {
                DeleteType::Table
            } else {
                DeleteType::ExternalNode
            },
            delete_refuses_unknown_table: setup.delete_refuses_unknown_table,
            cap_error: (setup.cap_status, "394999"),
            ..Variant::default()
        };
        self.fault_injector.orders.lock().late_posts.clear();
        self.deploy(setup, None).await;
        self.has_had_rules = false;
    }

    pub async fn deploy(&mut self, setup: &Setup, rules: Option<Rules>) {
        let extra = &[
            ("COLUMN_LINEAGE", setup.has_columns.to_string()),
            ("CONCURRENCY", setup.concurrency.to_string()),
        ];
        let mut settings = settings(&self.fivetran, &self.snowflake, extra);
        if let Some(rules) = rules {
            settings.rules = fivetran_lineage_core::Rules::parse(&rules.text()).unwrap();
        }
        for publisher in &mut self.publishers {
            if self.has_had_rules {
                *publisher = Rc::new(
                    Publisher::new(settings.clone(), &self.aws_clients)
                        .await
                        .unwrap(),
                );
                continue;
            }
            let publisher = Rc::get_mut(publisher).expect("no run is going on");
            let catalog = &mut publisher.catalog;
            catalog.settings = settings.clone();
            let snowflake = Rc::get_mut(&mut catalog.snowflake).expect("no run is going on");
            snowflake.concurrency = settings.concurrency;
            // This client remembers destinations, and paces its column reads by the real clock.
            let credentials = CredentialStore::new(&catalog.settings, &self.aws_clients).await;
            catalog.fivetran = Rc::new(Fivetran::new(
                &settings,
                snowflake.http.clone(),
                credentials,
            ));
        }
        self.has_had_rules |= rules.is_some();
    }

    /// The schedule's first step puts the deployment's rules on record.
    pub async fn begin_schedule(&mut self) {
        self.fault_injector.orders.lock().trouble = None;
        self.publishers[0].reset();
        self.publishers[0].catalog_in_force().await.unwrap();
        while self.fault_injector.settled.try_recv().is_ok() {}
    }

    /// Builds a process of its own, for a run that is to sleep or to meet a real timeout.
    pub async fn another_publisher(&self, timeout: Duration) -> Rc<Publisher> {
        let mut settings = self.publishers[0].catalog.settings.clone();
        settings.retry_policy.first_timeout = timeout;
        let aws_clients = aws_on_loopback(&self.aws.url(), settings.retry_policy).await;
        Rc::new(Publisher::new(settings, &aws_clients).await.unwrap())
    }
}

/// The tests share one process, and so must not read its environment.
async fn aws_on_loopback(endpoint: &str, retry_policy: RetryPolicy) -> Aws {
    let credentials =
        aws_sdk_dynamodb::config::Credentials::new("dummy", "dummy", None, None, "test");
    let aws = Aws::new(retry_policy);
    let loader = aws.loader().endpoint_url(endpoint).region("us-east-1");
    let config = loader.credentials_provider(credentials).load().await;
    aws.config.set(config).unwrap();
    aws
}

fn settings(
    fivetran: &simulator::Fivetran,
    snowflake: &simulator::Snowflake,
    extra: &[(&str, String)],
) -> Settings {
    let mut variables = Variables::default();
    for (name, value) in [fivetran.env(), snowflake.env()].concat() {
        variables.set(&name, &value);
    }
    variables.set("LEDGER_TABLE", LEDGER);
    for (name, value) in extra {
        variables.set(name, value);
    }
    let mut settings = Settings::read(&variables).unwrap();
    settings.retry_policy = RetryPolicy {
        first_pause: Duration::from_micros(10),
        first_timeout: AMPLE,
    };
    settings
}
