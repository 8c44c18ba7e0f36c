//! Turns a seed into a history.

use fastrand::Rng;

use super::script::*;

const TABLES: u8 = 3;
const COLUMNS: u8 = 3;
const HOSTS: u8 = 3;

impl History {
    pub fn from_seed(seed: u64) -> Self {
        let mut dice = Dice(Rng::with_seed(seed));
        let ids: &[Id] = match dice.0.u32(..10) {
            0..3 => &[SHOP],
            3..7 => &[SHOP, TWIN],
            7..9 => &[SHOP, CRM],
            _ => &[SHOP, TWIN, CRM],
        };
        let mut connections: Vec<_> = ids.iter().map(|id| (*id, dice.0.u8(1..=TABLES))).collect();
        let is_large = dice.one_in(30);
        if is_large {
            // The larger size takes two waves.
            connections[0].1 = dice.pick(&[12, 12, 12, 27]);
        }
        let setup = Setup {
            connections,
            has_columns: !is_large && dice.0.bool(),
            budgets: (!is_large && dice.one_in(5))
                .then(|| (dice.0.usize(1..9), dice.0.usize(1..6))),
            can_read_back: dice.0.bool(),
            concurrency: if dice.one_in(4) { 4 } else { 1 },
            delete_refuses_unknown_table: dice.0.bool(),
            cap_status: dice.pick(&[400, 400, 403, 429, 507]),
            troubles_last: dice.one_in(3),
        };

        let mut steps = Vec::new();
        match ids {
            [first, second, ..] if dice.one_in(3) => steps.push(dice.race(first, second)),
            _ => steps.extend(ids.iter().map(|id| Step::Work(dice.turn(id, 4)))),
        }
        if is_large {
            steps.extend([
                Step::Change(SHOP, Change::DeselectAllButOne),
                Step::Work(dice.turn(SHOP, 2)),
            ]);
        }
        for _ in 0..dice.0.usize(1..=3) {
            dice.ordinary_month(ids, setup.has_columns, &mut steps);
        }
        Self { setup, steps }
    }
}

impl Change {
    fn reversal(self) -> Option<Self> {
        match self {
            Self::AddTable(table) => Some(Self::Deselect(table)),
            Self::DropTable(table) | Self::MarkDeleted(table) | Self::Deselect(table) => {
                Some(Self::AddTable(table))
            }
            Self::MoveHost(_) => Some(Self::MoveHost(0)),
            Self::ToggleColumnSelection(..) => Some(self),
            _ => None,
        }
    }
}

struct Dice(Rng);

impl Dice {
    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.0.usize(..among.len())]
    }

    fn one_in(&mut self, many: u32) -> bool {
        self.0.u32(..many) == 0
    }

    /// An episode, and sometimes a mistake or an accident around it.
    fn ordinary_month(&mut self, ids: &[Id], has_columns: bool, steps: &mut Vec<Step>) {
        let id = self.pick(ids);
        let mut last = None;
        match self.0.u32(..20) {
            0..3 => {
                let change = self.change(has_columns);
                steps.extend([
                    Step::Change(id, change),
                    Step::Sleep(id, self.0.usize(..16)),
                ]);
                // What the sleeper is about to do becomes wrong.
                if let Some(reversal) = change.reversal().filter(|_| self.0.bool()) {
                    steps.push(Step::Change(id, reversal));
                }
                last = Some(Step::Wake);
            }
            3..5 => {
                steps.extend(self.0.bool().then_some(Step::Upset(Upset::BackUpLedger)));
                last = Some(Step::Upset(Upset::RestoreLedger));
            }
            5..7 => {
                steps.push(Step::Upset(Upset::DeployRules(Rules {
                    excluded_table: self.0.u8(..TABLES),
                    renames: self.0.bool(),
                })));
                last = Some(Step::Upset(Upset::LoseRules));
            }
            _ => {}
        }
        self.episode(id, ids, has_columns, steps);
        steps.extend(last);
    }

    /// A few changes, and the runs that follow them.
    fn episode(&mut self, id: Id, ids: &[Id], has_columns: bool, steps: &mut Vec<Step>) {
        let other = self.pick(ids);
        let is_race = self.one_in(4);
        for _ in 0..self.0.usize(1..=2) {
            let change = self.change(has_columns);
            steps.push(Step::Change(id, change));
            if is_race && other != id {
                steps.push(Step::Change(
                    other,
                    if self.0.bool() {
                        change
                    } else {
                        self.change(has_columns)
                    },
                ));
            }
        }
        if self.one_in(3) {
            let room = self.0.usize(..3);
            steps.push(Step::Upset(self.pick(&[
                Upset::FillAccount(room),
                Upset::FillAccount(0),
                Upset::LoseGrants,
                Upset::HideSchema(id),
                Upset::HideSchema(other),
                Upset::RestoreGrants,
                Upset::LowQuota(if room == 0 { 3 } else { 19 }),
                Upset::LandLatePosts,
            ])));
        }
        steps.push(if is_race {
            self.race(id, other)
        } else {
            Step::Work(self.turn(id, 1))
        });
        if self.one_in(4) {
            steps.push(Step::WaitMinutes(self.pick(&[30, 30, 25 * 60])));
        }
    }

    fn change(&mut self, has_columns: bool) -> Change {
        // Low numbers come more often, so that changes meet on one table.
        let (table, column) = (
            self.0.u8(..TABLES).min(self.0.u8(..TABLES)),
            self.0.u8(1..COLUMNS),
        );
        match self.0.u32(..if has_columns { 30 } else { 24 }) {
            0..3 => Change::AddTable(table),
            3..5 => Change::DropTable(table),
            5 => Change::MarkDeleted(table),
            6..8 => Change::Deselect(table),
            8..12 => Change::MoveHost(self.0.u8(..HOSTS)),
            12..15 => Change::Show(self.pick(&[
                View::Whole,
                View::NoColumns,
                View::Empty,
                View::NoSchemaConfig,
                View::NoTablesKey,
                View::Nameless(table),
                View::HiddenHost,
                View::NotFound,
            ])),
            15..17 => Change::Resync {
                is_announced_apart: self.0.bool(),
            },
            17 => Change::Delete {
                is_announced: self.0.bool(),
            },
            18 => Change::RecreateInSnowflake(table),
            19 => Change::DropInSnowflake(table),
            20..22 => Change::AddEmptyTable,
            22 => Change::FillEmptyTable,
            23 => Change::DeleteWithSchema,
            24..26 => Change::ToggleColumn(table, column),
            _ => Change::ToggleColumnSelection(table, column),
        }
    }

    fn race(&mut self, first: Id, second: Id) -> Step {
        let mut turns = [self.turn(first, 4), self.turn(second, 4)];
        if first == second {
            // The queue never hands out two messages of one connection at once.
            turns[1].cause =
                self.pick(&[Cause::Command { confirms: false }, Cause::SkewedCommand(15)]);
        }
        for turn in &mut turns {
            // A run's timers would go on while it waits for the other.
            turn.trouble
                .take_if(|trouble| trouble.mishap == Mishap::Timeout);
        }
        Step::Race(turns[0], turns[1], self.0.u64(..))
    }

    /// With the odds of `calm` to 2 against trouble.
    fn turn(&mut self, id: Id, calm: u32) -> Turn {
        let cause = if self.one_in(8) {
            self.pick(&[
                Cause::Command { confirms: false },
                Cause::SkewedCommand(6),
                Cause::SkewedCommand(24 * 60),
                Cause::SkewedCommand(-24 * 60),
            ])
        } else {
            Cause::Message {
                place: self.0.usize(..4),
                comes_again: self.one_in(5),
            }
        };
        Turn {
            id,
            cause,
            trouble: (self.0.u32(..calm + 2) < 2).then(|| self.trouble()),
        }
    }

    fn trouble(&mut self) -> Trouble {
        let vendor = self.pick(&[
            Vendor::Fivetran,
            Vendor::Snowflake,
            Vendor::Snowflake,
            Vendor::DynamoDb,
        ]);
        let skip = self
            .0
            .usize(..if vendor == Vendor::DynamoDb { 9 } else { 3 });
        let is_applied = self.0.bool();
        // Five in a row use up a call's retries.
        let times = self.pick(&[1, 5, 5, 10]);
        let fault = |mishap| Trouble {
            among: Among::CallsTo(vendor),
            skip,
            times,
            mishap,
            is_applied,
        };
        match self.0.u32(..130) {
            0..40 => Trouble::once(Mishap::Crash, Among::Writes, self.0.usize(..12), is_applied),
            40..44 => Trouble::once(Mishap::Interruption, Among::Writes, self.0.usize(..7), true),
            44..55 => Trouble::once(
                Mishap::Interruption,
                Among::CallsTo(Vendor::Snowflake),
                self.0.usize(..2),
                true,
            ),
            55..72 => fault(Mishap::Status(self.pick(&[408, 500, 503, 504]))),
            72..79 => Trouble {
                is_applied: false,
                // A run waits out some fifty in a row, and then gives the work back.
                times: self.pick(&[1, 5, 20, 100]),
                ..fault(Mishap::Status(429))
            },
            79..83 if vendor != Vendor::DynamoDb => Trouble {
                is_applied: false,
                ..fault(Mishap::LongPause)
            },
            79..87 => Trouble {
                among: Among::CallsTo(Vendor::DynamoDb),
                is_applied: true,
                ..fault(Mishap::Cancelled)
            },
            87..99 => fault(Mishap::Hangup),
            100..115 => Trouble {
                among: Among::CallsTo(Vendor::Snowflake),
                is_applied: false,
                ..fault(Mishap::FalseSuccess(self.0.u8(..4)))
            },
            115..130 => Trouble {
                among: Among::Posts,
                skip: self.0.usize(..2),
                is_applied: false,
                ..fault(Mishap::Late)
            },
            // This is rare, because it is waited for in real time.
            99 | 130.. => Trouble {
                times: 1,
                ..fault(Mishap::Timeout)
            },
        }
    }
}
