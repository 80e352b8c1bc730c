use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use meadow_client::{Client, Error, InMemory, Job, Lock, Post, Sqlite, Status, Store};

use crate::world::{World, sent};

/// A store whose process dies in the middle of a write, once `left` have been made.
struct Mortal {
    store: InMemory,
    left: Arc<AtomicI64>,
}

#[async_trait::async_trait]
impl Store for Mortal {
    async fn write(&self, job: Job<'static>) -> Result<(), Error> {
        let dies = self.left.fetch_sub(1, SeqCst) <= 0;
        self.store
            .write(Box::new(move |records| {
                job(records).and(if dies { Err(Error::Damaged("its life")) } else { Ok(()) })
            }))
            .await
    }

    fn read(&self, job: Job<'_>) -> Result<(), Error> {
        self.store.read(job)
    }
}

#[tokio::test]
async fn a_death_in_any_transaction_loses_and_repeats_nothing() {
    let world = World::new().await;
    for writes in 1.. {
        let (stores, left) =
            ([InMemory::default(), InMemory::default()], [(); 2].map(|()| Arc::new(AtomicI64::new(99))));
        let ann = world.open(Mortal { store: stores[0].clone(), left: left[0].clone() }).await;
        let bob = world.open(Mortal { store: stores[1].clone(), left: left[1].clone() }).await;
        sent(ann.register("ann").await);
        sent(bob.register("bob").await);
        left.iter().for_each(|left| left.store(writes - 1, SeqCst));

        let _ = ann.dm(bob.id(), Post::new("once").with_key("k")).await;
        let ann = world.open(stores[0].clone()).await;
        let room = sent(ann.dm(bob.id(), Post::new("once").with_key("k")).await).room.unwrap();
        sent(ann.dm(bob.id(), "next").await);
        let _ = bob.join(room).await;
        let bob = world.open(stores[1].clone()).await;
        sent(bob.join(room).await);
        assert_eq!(bob.news().await, ["once", "next"], "after {writes} writes");
        assert_eq!((bob.statuses(room).len(), bob.invitations().unwrap().len()), (2, 0));
        if left.iter().all(|left| left.load(SeqCst) >= 0) {
            return assert!(writes > 3);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn clients_that_share_a_folder_share_their_ratchets() {
    let world = World::new().await;
    let [bob] = world.agents(["bob"]).await;
    let open = async || world.open(Sqlite::open(world.path("ann"), Lock::key([1; 32])).await.unwrap()).await;
    let copies = [open().await, open().await, open().await];
    sent(copies[0].register("ann").await);
    let mut tasks = tokio::task::JoinSet::new();
    for (ann, to) in copies.iter().cycle().take(18).map(|ann| (Client::clone(ann), bob.id())) {
        tasks.spawn(async move { sent(ann.dm(to, "hello").await).room.unwrap() });
    }
    let room = tasks.join_all().await[0];
    bob.accept_all().await;
    assert_eq!((bob.statuses(room), bob.rooms().unwrap()[0].id), (vec![Status::Shown; 18], room));
}

#[tokio::test]
async fn a_wrong_lock_or_a_bad_backup_changes_nothing() {
    let world = World::new().await;
    let open = |name, lock| Sqlite::open(world.path(name), lock);
    let ann = world.open(open("ann", Lock::passphrase("right")).await.unwrap()).await;
    sent(ann.register("ann").await);
    for wrong in [Lock::passphrase("wrong"), Lock::KeyFile, Lock::key([0; 32])] {
        assert!(matches!(open("ann", wrong).await, Err(Error::Locked(_))));
    }
    assert!(!world.path("ann/meadow.key").exists());

    let backup = ann.backup("pass").await.unwrap();
    let restore =
        |backup: &[u8], passphrase, name, lock| Client::restore(backup.to_vec(), passphrase, open(name, lock));
    assert!(matches!(restore(&backup, "wrong", "new", Lock::KeyFile).await, Err(Error::BadBackup)));
    assert!(matches!(restore(&backup[..backup.len() - 1], "pass", "new", Lock::KeyFile).await, Err(Error::BadBackup)));
    assert!(matches!(restore(b"notes", "pass", "new", Lock::KeyFile).await, Err(Error::Invalid(_))));
    assert!(!world.path("new").exists());
    assert!(matches!(restore(&backup, "pass", "ann", Lock::passphrase("right")).await, Err(Error::Occupied(_))));
    assert_eq!(world.open(restore(&backup, "pass", "new", Lock::KeyFile).await.unwrap()).await.id(), ann.id());

    #[cfg(unix)]
    for file in world.path("new").read_dir().unwrap() {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.unwrap().metadata().unwrap()) & 0o077, 0);
    }
}
