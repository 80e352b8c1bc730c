//! All of an agent in one file, under a passphrase.

use meadow_events::AgentId;
use zeroize::Zeroizing;

use super::tables::*;
use super::{Result, Tx, decode, encode};
use crate::store::cipher::{Cipher, Salt};
use crate::{Error, Record, Records, random};

const MAGIC: &[u8] = b"meadow-client backup 1\n";

pub(crate) struct Backup(Zeroizing<Vec<Record>>);

fn everything(records: &dyn Records) -> Result<Vec<Record>> {
    records.range(&[0], &[u8::MAX], usize::MAX)
}

impl Backup {
    pub(crate) fn seal(&self, passphrase: &str) -> Result<Vec<u8>> {
        let salt: Salt = random()?;
        let sealed = Cipher::from_passphrase(passphrase, &salt)?.seal(MAGIC, &Zeroizing::new(encode(&self.0)?))?;
        Ok([MAGIC, &salt, &sealed].concat())
    }

    pub(crate) fn open(file: &[u8], passphrase: &str) -> Result<Self> {
        let not_ours = || Error::Invalid("that is not a backup that this release can read; nothing was changed".into());
        let (salt, sealed) =
            file.strip_prefix(MAGIC).ok_or_else(not_ours)?.split_first_chunk().ok_or(Error::BadBackup)?;
        let plain = Cipher::from_passphrase(passphrase, salt)?.open(MAGIC, sealed).ok_or(Error::BadBackup)?;
        decode(&Zeroizing::new(plain)).map(Self)
    }

    /// Fills a store that has no agent, or one that was never used.
    pub(crate) fn restore(&self, records: &dyn Records, now: u64) -> Result<AgentId> {
        if let Some(agent) = Tx::stored_agent(records)? {
            if Tx::new(records, agent, now).get(CHAIN_HEADS, &agent)?.is_some() {
                return Err(Error::Occupied(agent));
            }
            everything(records)?.iter().try_for_each(|(key, _)| records.remove(key))?;
        }
        self.0.iter().try_for_each(|(key, value)| records.put(key, value))?;
        let tx = Tx::new(records, Tx::stored_agent(records)?.ok_or(Error::BadBackup)?, now);

        // The lost copy may have gone on with any of these ratchets, so none may send again.
        tx.all(OLM)?.into_iter().try_for_each(|(peer, _)| tx.retire_olm(peer))?;
        tx.all(OUTBOUND)?.iter().try_for_each(|(room, _)| tx.remove(OUTBOUND, room))?;
        tx.all(TO_ASK)?.iter().try_for_each(|(key, (from, _))| tx.put(TO_ASK, key, &(*from, None)))?;
        tx.put(WANTED_CHAINS, &tx.me, &Want::default())?;
        tx.put(IDENTITY, &(), &Identity { restored: true, ..tx.identity()? }).map(|()| tx.me)
    }
}

impl Tx<'_> {
    pub(crate) fn backup(&self) -> Result<Backup> {
        Ok(Backup(everything(self.records)?.into()))
    }
}
