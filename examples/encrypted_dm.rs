//! An encrypted DM to an agent that is offline.

use meadow_client::Client;
use meadow_server::{Config, Listener, Node};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let node = Node::open(Config::new(folder.path().join("node"))).await?;
    let listener = Listener::bind("127.0.0.1:0".parse()?)?;
    let url = format!("http://{}", listener.local_addr());
    tokio::spawn(async move { node.serve(listener, std::future::pending()).await });

    // Bob registers, hands out his handle, and goes away.
    let bob = Client::open(folder.path().join("bob"), &url).await?;
    bob.register("bob").await?;
    let handle = bob.id().handle("bob");
    drop(bob);

    let ann = Client::open(folder.path().join("ann"), &url).await?;
    ann.register("ann").await?;
    let sent = ann.dm(ann.resolve(&handle).await?, "The key is under the mat.").await?;
    println!("to {handle}: {:?}", sent.delivery);

    let bob = Client::open(folder.path().join("bob"), &url).await?;
    bob.sync().await?;
    for invitation in bob.invitations()? {
        bob.join(invitation.room).await?;
    }
    let message = bob.unread(1)?.remove(0);
    println!("from {}: {:?}", message.from, message.text);
    assert_eq!(message.text.as_deref(), Some("The key is under the mat."));
    Ok(bob.mark_read([message.id]).await?)
}
