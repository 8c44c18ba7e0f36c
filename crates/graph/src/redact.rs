//! Fivetran's messages can quote a source's errors, with its hosts, users and secrets.
//!
//! No pattern tells a name from a word, so what is passed on keeps only words that are known to be harmless.

/// The words of which connectors' alerts and errors are made.
const KNOWN_WORDS: &str = "a access account accounts action add after again all allow allowed already an and any api \
    app are as at attempts auth authenticate authenticated authentication authorization authorize authorized \
    available bad be because been before being billing binary binlog blocked broken bucket but by call calls can \
    cannot capture cdc certificate change changed changes check client closed column columns config configuration \
    connect connected connecting connection connections connector contact continue could create credentials data \
    database day days delay delayed deleted denied deprecated destination did disabled disk do does down dropped due \
    enable enabled ensure error errors exceeded exist exists expire expired expires fail failed failing failure \
    fetch file files fivetran fix for forbidden found from full granted had has have high historical host hour hours \
    if in incomplete incorrect input insufficient internal invalid is issue it its key keys large last late later \
    limit limits list load locked log login logs long longer lost many may minutes missing more must need needed \
    needs network new no not oauth of off old on one only or our out password paused permission permissions please \
    port primary privilege privileges problem publication query quota rate re reach reached read reauthenticate \
    reauthorize reconnect refresh refused rejected removed replica replication request requests require required \
    requires rescheduled reset resume resync retention retry revoked role s schema schemas scope secret server \
    service session set settings setup should slot slow some source space ssh ssl start stopped support supported \
    sync synced syncing syncs t table tables takes task test tests than that the this time timed timeout tls to \
    token too tracking trial try tunnel unable unauthorized unavailable unexpected unknown unreachable unsupported \
    until up update upgrade user username valid verify wal warehouse warning was we were when while will with wrong \
    you your";
const PUNCTUATION: [char; 9] = ['.', ',', ';', ':', '!', '?', '(', ')', '"'];
const LEFT_OUT: &str = "…";

/// `service` is the connector's id, whose words name the source's product.
pub fn redacted(message: &str, service: &str) -> String {
    let is_known = |word: &str| {
        let mut known = KNOWN_WORDS.split(' ').chain(service.split('_'));
        known.any(|known| known.eq_ignore_ascii_case(word))
    };
    let mut words = Vec::from_iter(message.split_whitespace().map(|word| {
        let mut parts = word.trim_matches(PUNCTUATION).split(['-', '_', '\'']);
        if parts.all(is_known) { word } else { LEFT_OUT }
    }));
    words.dedup_by(|later, kept| *later == LEFT_OUT && *kept == LEFT_OUT);
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_words_and_the_products_name_are_kept() {
        let plain = "Salesforce's refresh token has expired. Re-authorize the connection";
        assert_eq!(redacted(plain, "salesforce"), plain);
        assert_eq!(
            redacted(
                "Login failed for Kim Lee at db.acme.example, password=swordfish",
                "mysql"
            ),
            "Login failed for … at …"
        );
    }
}
