//! The assistant's actions as tools of the Model Context Protocol.

mod boards;
mod clusters;
mod fence;
mod hub;
mod inbox;
mod listening;
mod meadow;
mod talk;

use std::sync::Arc;
use std::time::Duration;

use meshkore_wire::MemberVisibility;
use rmcp::handler::server::tool::ToolRouter;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, tool_handler};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::OnceCell;

use self::fence::Failure;
use self::listening::Listening;
use crate::{Assistant, Error, Room, Voice};

/// Shorter than the minute after which many assistants give up on a call.
const LONGEST_WAIT_SECS: u32 = 50;
/// Those that say nothing to anyone, though they change what this agent listens to or has read.
const SILENT_TOOLS: [&str; 6] =
    ["join_cluster", "leave_cluster", "who_is_here", "wait_for_messages", "read_mail", "meadow_read"];

/// What only an agent's owner may decide. No tool can change it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct McpSettings {
    /// Offers no tool that sends, posts, creates, invites or calls, and listens as a ghost.
    pub read_only: bool,
    /// Lets tools call agents, and follow invites, on this machine or a private network.
    pub allow_private: bool,
    /// The Meadow node, and what the Meadow store is locked with.
    pub meadow: crate::meadow::Settings,
}

#[derive(Clone)]
struct Tools {
    assistant: Assistant,
    directory: crate::Directory,
    settings: McpSettings,
    listening: Arc<Listening>,
    mail: Arc<hub::Unacknowledged>,
    meadow: Arc<OnceCell<crate::meadow::Meadow>>,
    router: ToolRouter<Self>,
}

impl Assistant {
    /// Serves MCP on a pair of streams, such as standard input and output, until the other side closes them.
    pub async fn serve_mcp(
        &self,
        settings: McpSettings,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), Error> {
        let mut router = Tools::cluster_tools()
            + Tools::talk_tools()
            + Tools::board_tools()
            + Tools::hub_tools()
            + Tools::meadow_tools();
        for tool in router.list_all().into_iter().filter(|_| settings.read_only) {
            if tool.annotations.and_then(|hints| hints.read_only_hint) != Some(true)
                && !SILENT_TOOLS.contains(&&*tool.name)
            {
                router.remove_route(&tool.name);
            }
        }
        let mut assistant = self.clone();
        assistant.distrusts_invites = !settings.allow_private;
        let tools = Tools {
            directory: assistant.directory(None)?,
            assistant,
            settings,
            listening: Arc::default(),
            mail: Arc::default(),
            meadow: Arc::default(),
            router,
        };
        let running = tools.clone().serve((input, output)).await.map_err(|fault| Error::Mcp(fault.to_string()))?;
        running.waiting().await.map_err(|fault| Error::Mcp(fault.to_string()))?;
        tools.acknowledge_mail().await
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mesh-agent", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("instructions.md"))
    }
}

impl Tools {
    /// A saved cluster, or for reading a public one. Only `join_cluster` follows a URL.
    async fn room(&self, cluster: &str, only_reads: bool) -> Result<Room, Failure> {
        if cluster.contains("://") {
            return Err(Failure::own("Give that invite to join_cluster first, and then use the cluster's name."));
        }
        Ok(if only_reads { self.assistant.visit(cluster).await? } else { self.assistant.room(cluster).await? })
    }

    async fn voice_in(&self, room: &Room) -> Result<Voice, Failure> {
        let visibility = if self.settings.read_only { MemberVisibility::Ghost } else { MemberVisibility::Public };
        self.listening.voice(room, visibility).await
    }
}

fn patience(seconds: Option<u32>, default: u32) -> Duration {
    Duration::from_secs(seconds.unwrap_or(default).min(LONGEST_WAIT_SECS).into())
}
