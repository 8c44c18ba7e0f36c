//! The queue and the clock. Messages come in any order, late, and more than once.

use std::time::Duration;

use fivetran_lineage_core::WebhookKind;
use fivetran_lineage_sync::publish::{Outcome, Resume};
use jiff::Timestamp;

use super::script::Id;

#[derive(Clone, Debug)]
pub struct Message {
    /// A redelivery has the same one.
    pub number: usize,
    pub id: Id,
    pub news: Option<WebhookKind>,
    pub created: Timestamp,
    /// `None` while its webhook is still on the way.
    pub queued_at: Option<Timestamp>,
    pub resume: Option<Resume>,
}

pub struct Queue {
    pub waiting: Vec<Message>,
    now: Timestamp,
    numbered: usize,
}

impl Queue {
    pub fn new() -> Self {
        Self {
            waiting: Vec::new(),
            now: "2026-03-01T00:00:00Z".parse().unwrap(),
            numbered: 0,
        }
    }

    pub fn wait(&mut self, time: Duration) {
        self.now += time;
    }

    /// No two things happen at the same time.
    pub fn tick(&mut self) -> Timestamp {
        self.wait(Duration::from_secs(1));
        self.now
    }

    pub fn message(&mut self, id: Id, news: Option<WebhookKind>) -> Message {
        self.numbered += 1;
        let created = self.tick();
        Message {
            number: self.numbered,
            id,
            news,
            created,
            queued_at: Some(created),
            resume: None,
        }
    }

    pub fn send(&mut self, id: Id, news: Option<WebhookKind>) {
        let message = self.message(id, news);
        self.waiting.push(message);
    }

    pub fn receive(&mut self, id: Id, place: usize, comes_again: bool) -> Message {
        let places: Vec<_> = (0..self.waiting.len())
            .filter(|place| self.waiting[*place].id == id)
            .collect();
        let Some(place) = place.checked_rem(places.len()) else {
            return self.message(id, None);
        };
        let mut message = self.waiting.remove(places[place]);
        if comes_again {
            self.numbered += 1;
            self.waiting.push(Message {
                number: self.numbered,
                queued_at: None,
                ..message.clone()
            });
        }
        message.queued_at = message.queued_at.or_else(|| Some(self.tick()));
        message
    }

    /// As the worker does. A run that crashed has no outcome.
    pub fn follow_up(&mut self, message: Message, outcome: Option<&Outcome>) {
        let next = match outcome {
            Some(Outcome::Done | Outcome::AlreadyDone) => return,
            Some(Outcome::Unfinished(resume)) => Message {
                resume: Some(resume.clone()),
                created: message.created,
                ..self.message(message.id, None)
            },
            Some(Outcome::Failed(_) | Outcome::Waiting { .. }) | None => message,
        };
        self.waiting.push(next);
    }
}
