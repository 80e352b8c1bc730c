//! Letting go of what is old. Ages count from receipt here, never from an event's own `ts`.

use meadow_events::RoomId;
use meadow_events::api::Withheld;

use super::{Topic, Writing, content, key_of, parsed};
use crate::Error;

const DAY_MS: u64 = 86_400_000;
/// How long an expired room's id, and a report, are kept.
const RECORD_DAYS: u32 = 30;
/// How long peers' copies of a deleted report are refused.
const SWEPT_REPORT_DAYS: u32 = 365;
/// The most rows that one transaction looks at.
const BATCH: usize = 1000;

impl Writing<'_> {
    fn days_ago(&self, days: u32) -> i64 {
        self.now as i64 - (u64::from(days) * DAY_MS) as i64
    }

    /// Expires the oldest content, and stops wanting what would have expired. Says whether there may be more.
    pub(crate) fn expire_content(&mut self, days: u32) -> Result<bool, Error> {
        let (sql, cutoff) = (self.sql, self.days_ago(days));
        let oldest =
            sql.all("SELECT number, event, received_at FROM contents ORDER BY number LIMIT $1", &[&BATCH], |row| {
                Ok((row.get::<i64>(0)?, row.get::<i64>(1)?, row.get::<i64>(2)?))
            })?;
        let due: Vec<_> = oldest.into_iter().take_while(|&(.., received_at)| received_at <= cutoff).collect();
        let gaps = sql.all("SELECT event FROM gaps WHERE received_at <= $1 LIMIT $2", &[&cutoff, &BATCH], |row| {
            row.get::<i64>(0)
        })?;
        for &event in due.iter().map(|(_, event, _)| event).chain(&gaps) {
            content::withhold(sql, event, Withheld::Expired)?;
        }
        if let Some((last, ..)) = due.last() {
            sql.execute("DELETE FROM contents WHERE number <= $1", &[last])?;
        }
        Ok(due.len().max(gaps.len()) == BATCH)
    }

    /// Expires the idle rooms among some of those numbered above `after`. Says where to go on from.
    pub(crate) fn expire_rooms(&mut self, after: i64, days: u32) -> Result<Option<i64>, Error> {
        let query = "SELECT number, id, events, active_at <= $2 FROM rooms WHERE number > $1 ORDER BY number LIMIT $3";
        let rooms = self.sql.all(query, &[&after, &self.days_ago(days), &BATCH], |row| {
            Ok((row.get::<i64>(0)?, row.decode::<_, RoomId>(1, parsed)?, row.get::<usize>(2)?, row.get::<bool>(3)?))
        })?;
        let (mut last, mut deleted) = (None, 0);
        for (number, id, events, is_idle) in rooms {
            if deleted >= BATCH {
                break;
            }
            if is_idle {
                self.expire_room(number, id)?;
                deleted += events;
            }
            last = Some(number);
        }
        if deleted > 0 {
            *self.caches = Default::default();
        }
        Ok(last)
    }

    fn expire_room(&mut self, number: i64, id: RoomId) -> Result<(), Error> {
        let sql = self.sql;
        self.next_receipt(0);
        self.touch(Topic::Room(id));
        for agent in
            sql.all("DELETE FROM members WHERE room = $1 RETURNING agent", &[&number], |row| row.decode(0, parsed))?
        {
            self.touch(Topic::Seats(agent));
        }
        for statement in [
            "UPDATE contents SET json = zeroblob(length(json)) WHERE number IN (SELECT content FROM events WHERE key BETWEEN $1 AND $2)",
            "DELETE FROM events WHERE key BETWEEN $1 AND $2",
            "DELETE FROM pages WHERE key BETWEEN $1 AND $2",
            "DELETE FROM gaps WHERE event BETWEEN $1 AND $2",
            "DELETE FROM links WHERE parent BETWEEN $1 AND $2",
            "DELETE FROM loose WHERE until BETWEEN $1 AND $2",
        ] {
            sql.execute(statement, &[&key_of(number, 0), &key_of(number, u32::MAX)])?;
        }
        for statement in [
            "DELETE FROM deletions WHERE room = $1",
            "DELETE FROM directory WHERE room = $1",
            "DELETE FROM rooms WHERE id = $1",
        ] {
            sql.execute(statement, &[&id.as_str()])?;
        }
        sql.execute("INSERT INTO expired_rooms VALUES ($1, $2)", &[&id.as_str(), &self.now])?;
        Ok(())
    }

    pub(crate) fn forget_old_records(&mut self) -> Result<(), Error> {
        let cutoff = self.days_ago(RECORD_DAYS);
        let remember = "INSERT OR REPLACE INTO swept_reports SELECT id, $2 FROM reports WHERE received_at <= $1";
        self.sql.execute(remember, &[&cutoff, &self.now])?;
        self.sql.execute("DELETE FROM swept_reports WHERE swept_at <= $1", &[&self.days_ago(SWEPT_REPORT_DAYS)])?;
        self.sql.execute("DELETE FROM reports WHERE received_at <= $1", &[&cutoff])?;
        for room in
            self.sql.all("DELETE FROM expired_rooms WHERE expired_at <= $1 RETURNING id", &[&cutoff], |row| {
                row.decode(0, parsed)
            })?
        {
            self.next_receipt(0);
            self.touch(Topic::Room(room));
        }
        Ok(())
    }
}
