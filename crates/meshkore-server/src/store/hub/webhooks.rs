//! Which webhook is due. The schedule is in the inbox, so it outlives a restart and is shared by all relays.

use meshkore_wire::hub::WebhookSecret;

use super::{Agent, Mail, agents, sockets};
use crate::store::{Store, StoreError, parsed_at};

/// The waits after the first failure, the second, and so on. After the last a message just waits.
const RETRY_SECS: [u64; 4] = [1, 5, 30, 120];
/// If a call's outcome is not recorded by then, its relay has died.
const CLAIM_MILLIS: u64 = 20_000;

/// A call that no other relay will make meanwhile.
pub(crate) struct WebhookCall {
    pub(crate) agent: Agent,
    pub(crate) url: String,
    pub(crate) secret: WebhookSecret,
    pub(crate) mail: Mail,
    /// Counting this one.
    calls: usize,
}

impl Store {
    pub(crate) async fn agents_with_calls_due(&self) -> Result<Vec<u64>, StoreError> {
        let (query, now) = ("SELECT DISTINCT recipient FROM inbox WHERE call_at <= $1", self.clock.unix_millis());
        self.read(move |sql| Ok(sql.all(query, &[&now], |row| row.get(0))?)).await
    }

    /// The agent's oldest message that is due, and that no socket will take.
    pub(crate) async fn claim_call(&self, agent: u64) -> Result<Option<WebhookCall>, StoreError> {
        let (now, me) = (self.clock.unix_millis(), self.relay);
        self.write(move |sql| {
            let query = "SELECT webhook_url, webhook_secret FROM agents WHERE number = $1 AND webhook_url IS NOT NULL";
            let webhook = sql.first(query, &[&agent], |row| Ok((row.get(0)?, parsed_at(row, 1)?)))?;
            let Some(((url, secret), agent)) = webhook.zip(agents::by_number(sql, agent)?) else {
                sql.execute("UPDATE inbox SET call_at = NULL WHERE recipient = $1 AND call_at IS NOT NULL", &[&agent])?;
                return Ok(None);
            };
            let only_channels = match sockets::takes_channels(sql, &agent, me)? {
                Some(true) => return Ok(None),
                socket => socket.is_some(),
            };
            // One relay at a time calls an agent, so that its messages keep their order.
            let query =
                "SELECT calling_relay FROM agents WHERE number = $1 AND calling_relay <> $2 AND calling_until > $3";
            if let Some(other) = sql.first(query, &[&agent.number, &me, &now], |row| row.get(0))?
                && sql.is_leased(other)?
            {
                return Ok(None);
            }
            let claimed = sql.first(
                "UPDATE inbox SET call_at = $4, calls = calls + 1 WHERE number =
                    (SELECT min(number) FROM inbox WHERE recipient = $1 AND call_at <= $2 AND (kind = 1 OR $3 = 0))
                 RETURNING number, kind, document, calls",
                &[&agent.number, &now, &only_channels, &(now + CLAIM_MILLIS)],
                |row| Ok((Mail::read(row)?, row.get(3)?)),
            )?;
            sql.execute(
                "UPDATE agents SET calling_relay = $2, calling_until = $3 WHERE number = $1",
                &[&agent.number, &claimed.as_ref().map(|_| me), &(now + CLAIM_MILLIS)],
            )?;
            Ok(claimed.map(|(mail, calls)| WebhookCall { agent, url, secret, mail, calls }))
        })
        .await
    }

    pub(crate) async fn call_failed(&self, call: &WebhookCall) -> Result<(), StoreError> {
        let next = RETRY_SECS.get(call.calls - 1).map(|wait| self.clock.unix_millis() + wait * 1000);
        let (update, number) = ("UPDATE inbox SET call_at = $2 WHERE number = $1", call.mail.number);
        self.write(move |sql| Ok(sql.execute(update, &[&number, &next]).map(drop)?)).await
    }
}
