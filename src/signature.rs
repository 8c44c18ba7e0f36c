//! The webhook's signature: HMAC-SHA256 of the raw body, in hex of either case.

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

pub const HEADER: &str = "x-fivetran-signature-256";

pub struct Signature([u8; 32]);

impl Signature {
    pub fn parse(header: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(header.trim_ascii(), &mut bytes)
            .ok()
            .map(|()| Self(bytes))
    }

    /// Compares in constant time.
    pub fn signs(&self, body: &[u8], key: &SecretString) -> bool {
        Hmac::<Sha256>::new_from_slice(key.expose_secret().as_bytes())
            .is_ok_and(|mac| mac.chain_update(body).verify_slice(&self.0).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::hmac as other;

    use super::*;

    #[test]
    fn a_signature_holds_for_its_own_key_and_body_alone() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let key: String = (0..random.usize(1..100))
                .map(|_| random.alphanumeric())
                .collect();
            let mut body: Vec<u8> = (0..random.usize(1..300)).map(|_| random.u8(..)).collect();
            let right = hex::encode(other::sign(
                &other::Key::new(other::HMAC_SHA256, key.as_bytes()),
                &body,
            ));
            let holds = |header: &str, body: &[u8], key: &str| {
                Signature::parse(header).is_some_and(|signature| signature.signs(body, &key.into()))
            };
            assert!(holds(&right, &body, &key) && holds(&right.to_uppercase(), &body, &key));

            let place = random.usize(..right.len());
            let mut altered = right.clone();
            altered.replace_range(
                place..=place,
                if right[place..].starts_with('0') {
                    "1"
                } else {
                    "0"
                },
            );
            for wrong in [
                &altered,
                &right[..place],
                &format!("{right}00"),
                &format!("sha256={right}"),
            ] {
                assert!(!holds(wrong, &body, &key), "{wrong}");
            }
            assert!(!holds(&right, &body, &format!("{key}x")));
            let place = random.usize(..body.len());
            body[place] ^= 1 << random.u8(..8);
            assert!(!holds(&right, &body, &key));
        }
    }
}
