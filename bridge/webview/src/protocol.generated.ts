// Generated from whalepod_protocol by `python -m codegen.typescript`. Do not edit.

export const PROTOCOL_VERSION = 5;
export const MAX_CONCURRENT = 16;
export const LIVE_OUTPUT_LENGTH = 16384;

export type ClientMessage =
  | InitializeProtocol
  | NewConversation
  | SendMessage
  | SteerGeneration
  | ContinueGeneration
  | RetryGeneration
  | CompactConversation
  | EditQueued
  | RemoveQueued
  | HoldQueued
  | ResumeQueue
  | CancelGeneration
  | ExecuteToolCall
  | AnswerSpendingLimit
  | GetGenerationSnapshot
  | WatchActivity
  | WatchStatus
  | MarkRead
  | GetHistory
  | LoadConversation
  | UpdateConversation
  | ForkConversation
  | DeleteConversation
  | RestoreConversation
  | GetTrash
  | EraseConversation
  | EmptyTrash
  | GetDroppedChanges
  | ExportConversation
  | ImportHistory
  | UndoGeneration
  | UndoConversation
  | GetChanges
  | CompletePath
  | GetSkills
  | AttachFile
  | CheckAttachments
  | GetImage
  | StopJob
  | GetSettings
  | UpdateSettings
  | SetApiKey
  | GetRules
  | RevokeRule
  | GetStatistics
  | CheckIsolation
  | GetCheckout
  | MergeConversation
  | UndoMerge
  | UpdateCheckout
  | DiscardCheckout;

export type Answer =
  | ProtocolReady
  | ProtocolError
  | Done
  | RequestRejected
  | MessageQueued
  | CancelGenerationResult
  | ToolCallActionAccepted
  | GenerationSnapshot
  | ActivityChanged
  | Statuses
  | TurnEnded
  | Jobs
  | History
  | TrashListed
  | DroppedChanges
  | ConversationLoaded
  | ConversationExported
  | Imported
  | Changes
  | UndoResult
  | MergeResult
  | Checkout
  | Skills
  | PathCompletions
  | FileAttached
  | AttachmentsChecked
  | Image
  | SettingsState
  | Rules
  | Statistics;

export type RuntimeEvent =
  | QueueChanged
  | WaitingForSlot
  | ConversationUpdated
  | ConversationRewound
  | ConversationDeleted
  | UndoChanged
  | UndoWaiting
  | CheckoutChanged
  | MergeProgress
  | SaveStateChanged
  | GenerationAccepted
  | PhaseChanged
  | ToolOutput
  | ContextGathered
  | Delta
  | Reset
  | TextCut
  | ToolGroupAdded
  | ConfirmationRequired
  | ToolCallMoved
  | ToolCallResult
  | UsageReported
  | NoticeAdded
  | SubagentEvent
  | StreamDone
  | StreamError;

export type FromEditor =
  | WorkspaceOpened
  | EditorFocused
  | DocumentsOpened
  | DocumentSaved
  | SecretsChanged
  | ResolvePath
  | NamePath
  | EditorAnswer;

export type ToEditor =
  | EditorReady
  | GetUnsavedText
  | GetDiagnostics
  | GetSecret
  | SetSecret
  | OpenTerminal
  | CloseTerminal
  | EditorAnswer;

export type TimelineEvent =
  | Text
  | ToolGroup;

export type ToolStatus =
  | "pending"
  | "awaiting_confirmation"
  | "running"
  | "completed"
  | "rejected"
  | "cancelled"
  | "error";

export type GenerationStatus =
  | "running"
  | "completed"
  | "cancelled"
  | "interrupted"
  | "error";

export type FailureCode =
  | "no_key"
  | "bad_key"
  | "no_balance"
  | "rate_limited"
  | "unavailable"
  | "bad_request"
  | "context_overflow"
  | "prompt_cut"
  | "content_refused"
  | "empty_reply"
  | "output_limit"
  | "incomplete"
  | "no_progress"
  | "spending_limit"
  | "cost_unknown"
  | "deadline"
  | "round_limit"
  | "bad_output"
  | "prompt_refused"
  | "hook"
  | "workspace"
  | "internal";

export type Phase =
  | "working"
  | "waiting_server"
  | "retrying"
  | "reviewing"
  | "compacting"
  | "waiting_lock"
  | "waiting_user";

export type Mode =
  | "plan"
  | "default"
  | "auto-approve"
  | "full-access";

export type Effort =
  | "none"
  | "low"
  | "high"
  | "max";

export type ServerMessage = Answer | RuntimeEvent;

/** What each request is answered with, unless it is refused. */
export interface AnswerTo {
  initializeProtocol: ProtocolReady;
  newConversation: ConversationLoaded;
  sendMessage: MessageQueued;
  steerGeneration: MessageQueued;
  continueGeneration: MessageQueued;
  retryGeneration: MessageQueued;
  compactConversation: MessageQueued;
  editQueuedMessage: Done;
  removeQueuedMessage: Done;
  holdQueuedMessages: Done;
  resumeQueue: Done;
  cancelGeneration: CancelGenerationResult;
  executeToolCall: ToolCallActionAccepted;
  answerSpendingLimit: Done;
  getGenerationSnapshot: GenerationSnapshot;
  watchActivity: ActivityChanged;
  watchStatus: Statuses;
  markRead: Done;
  getHistory: History;
  loadConversation: ConversationLoaded;
  updateConversation: Done;
  forkConversation: ConversationLoaded;
  deleteConversation: Done;
  restoreConversation: Done;
  getTrash: TrashListed;
  eraseConversation: Done;
  emptyTrash: Done;
  getDroppedChanges: DroppedChanges;
  exportConversation: ConversationExported;
  importHistory: Imported;
  undoGeneration: UndoResult;
  undoConversation: UndoResult;
  getChanges: Changes;
  completePath: PathCompletions;
  getSkills: Skills;
  attachFile: FileAttached;
  checkAttachments: AttachmentsChecked;
  getImage: Image;
  stopJob: Done;
  getSettings: SettingsState;
  updateSettings: SettingsState;
  setApiKey: SettingsState;
  getRules: Rules;
  revokeRule: Rules;
  getStatistics: Statistics;
  checkIsolation: Done;
  getCheckout: Checkout;
  mergeConversation: MergeResult;
  undoMerge: MergeResult;
  updateCheckout: MergeResult;
  discardCheckout: Answer;
}

export interface InitializeProtocol {
  type: "initializeProtocol";
  requestId?: string;
  protocolVersion: number;
  hunks?: boolean;
}

export interface NewConversation {
  type: "newConversation";
  requestId?: string;
  private?: boolean;
  isolated?: boolean;
}

export interface SendMessage {
  type: "sendMessage";
  requestId?: string;
  clientRequestId: string;
  text: string;
  conversationId?: string;
  attachments?: Attachment[];
  choices?: Choices;
  isolated?: boolean;
  maxRounds?: number;
  outputSchema?: Record<string, unknown>;
}

export interface SteerGeneration {
  type: "steerGeneration";
  requestId?: string;
  clientRequestId: string;
  text: string;
  conversationId: string;
  generationId: string;
  attachments?: Attachment[];
}

export interface ContinueGeneration {
  type: "continueGeneration";
  requestId?: string;
  clientRequestId: string;
  conversationId: string;
  generationId: string;
}

export interface RetryGeneration {
  type: "retryGeneration";
  requestId?: string;
  clientRequestId: string;
  conversationId: string;
  generationId: string;
  text?: string;
  seen?: string[];
}

export interface CompactConversation {
  type: "compactConversation";
  requestId?: string;
  clientRequestId: string;
  conversationId: string;
}

export interface EditQueued {
  type: "editQueuedMessage";
  requestId?: string;
  conversationId: string;
  clientRequestId: string;
  text: string;
}

export interface RemoveQueued {
  type: "removeQueuedMessage";
  requestId?: string;
  conversationId: string;
  clientRequestId: string;
}

export interface HoldQueued {
  type: "holdQueuedMessages";
  requestId?: string;
  conversationId: string;
  clientRequestIds: string[];
  held: boolean;
}

export interface ResumeQueue {
  type: "resumeQueue";
  requestId?: string;
  conversationId: string;
}

export interface CancelGeneration {
  type: "cancelGeneration";
  requestId?: string;
  conversationId: string;
  generationId: string;
  subagentId?: string;
}

export interface ExecuteToolCall {
  type: "executeToolCall";
  requestId?: string;
  generationId: string;
  toolCallId: string;
  action: "execute" | "reject";
  always?: "conversation" | "workspace";
  note?: string;
  scope?: "words" | "exact" | "edits" | "tool";
}

export interface AnswerSpendingLimit {
  type: "answerSpendingLimit";
  requestId?: string;
  generationId: string;
  proceed: boolean;
}

export interface GetGenerationSnapshot {
  type: "getGenerationSnapshot";
  requestId?: string;
}

export interface WatchActivity {
  type: "watchActivity";
  requestId?: string;
}

export interface WatchStatus {
  type: "watchStatus";
  requestId?: string;
}

export interface MarkRead {
  type: "markRead";
  requestId?: string;
  conversationId: string;
}

export interface GetHistory {
  type: "getHistory";
  requestId?: string;
  query?: string;
  offset?: number;
  limit?: number;
}

export interface LoadConversation {
  type: "loadConversation";
  requestId?: string;
  id: string;
  before?: number;
}

export interface UpdateConversation {
  type: "updateConversation";
  requestId?: string;
  conversationId: string;
  title?: string;
  choices?: Choices;
  rebind?: boolean;
}

export interface ForkConversation {
  type: "forkConversation";
  requestId?: string;
  conversationId: string;
  generationId?: string;
}

export interface DeleteConversation {
  type: "deleteConversation";
  requestId?: string;
  conversationId: string;
}

export interface RestoreConversation {
  type: "restoreConversation";
  requestId?: string;
  conversationId: string;
}

export interface GetTrash {
  type: "getTrash";
  requestId?: string;
}

export interface EraseConversation {
  type: "eraseConversation";
  requestId?: string;
  conversationId: string;
}

export interface EmptyTrash {
  type: "emptyTrash";
  requestId?: string;
}

export interface GetDroppedChanges {
  type: "getDroppedChanges";
  requestId?: string;
  conversationId: string;
}

export interface ExportConversation {
  type: "exportConversation";
  requestId?: string;
  conversationId: string;
  format?: "markdown" | "json";
}

export interface ImportHistory {
  type: "importHistory";
  requestId?: string;
}

export interface UndoGeneration {
  type: "undoGeneration";
  requestId?: string;
  conversationId: string;
  generationId: string;
  preview?: boolean;
  redo?: boolean;
  paths?: string[];
  hunks?: string[];
}

export interface UndoConversation {
  type: "undoConversation";
  requestId?: string;
  conversationId: string;
  preview?: boolean;
  redo?: boolean;
  paths?: string[];
  hunks?: string[];
}

export interface GetChanges {
  type: "getChanges";
  requestId?: string;
  conversationId: string;
  generationId?: string;
  paths?: string[];
  diffs?: boolean;
}

export interface CompletePath {
  type: "completePath";
  requestId?: string;
  prefix: string;
  conversationId?: string;
}

export interface GetSkills {
  type: "getSkills";
  requestId?: string;
  conversationId?: string;
}

export interface AttachFile {
  type: "attachFile";
  requestId?: string;
  name: string;
  data: string;
  private?: boolean;
}

export interface CheckAttachments {
  type: "checkAttachments";
  requestId?: string;
  attachments: Attachment[];
}

export interface GetImage {
  type: "getImage";
  requestId?: string;
  id: string;
}

export interface StopJob {
  type: "stopJob";
  requestId?: string;
  jobId: string;
}

export interface GetSettings {
  type: "getSettings";
  requestId?: string;
}

export interface UpdateSettings {
  type: "updateSettings";
  requestId?: string;
  changes: Record<string, unknown>;
}

export interface SetApiKey {
  type: "setApiKey";
  requestId?: string;
  key: string;
}

export interface GetRules {
  type: "getRules";
  requestId?: string;
  conversationId?: string;
}

export interface RevokeRule {
  type: "revokeRule";
  requestId?: string;
  id: string;
  conversationId?: string;
}

export interface GetStatistics {
  type: "getStatistics";
  requestId?: string;
}

export interface CheckIsolation {
  type: "checkIsolation";
  requestId?: string;
}

export interface GetCheckout {
  type: "getCheckout";
  requestId?: string;
  conversationId: string;
}

export interface MergeConversation {
  type: "mergeConversation";
  requestId?: string;
  conversationId: string;
  commit?: boolean;
  check?: string;
  message?: string;
}

export interface UndoMerge {
  type: "undoMerge";
  requestId?: string;
  conversationId: string;
  mergeId?: string;
  revert?: boolean;
}

export interface UpdateCheckout {
  type: "updateCheckout";
  requestId?: string;
  conversationId: string;
  resolve?: boolean;
}

export interface DiscardCheckout {
  type: "discardCheckout";
  requestId?: string;
  conversationId: string;
}

export interface ProtocolReady {
  type: "protocolReady";
  requestId?: string;
  protocolVersion: number;
}

export interface ProtocolError {
  type: "protocolError";
  requestId?: string;
  supportedVersion: number;
  error: string;
}

export interface Done {
  type: "done";
  requestId?: string;
}

export interface RequestRejected {
  type: "requestRejected";
  requestId?: string;
  error: string;
  code: string;
  clientRequestId?: string;
  cause?: Cause;
}

export interface MessageQueued {
  type: "messageQueued";
  requestId?: string;
  clientRequestId: string;
  conversationId: string;
  position: number;
}

export interface CancelGenerationResult {
  type: "cancelGenerationResult";
  requestId?: string;
  status: "accepted" | "stale";
}

export interface ToolCallActionAccepted {
  type: "toolCallActionAccepted";
  requestId?: string;
  generationId: string;
  toolCallId: string;
}

export interface GenerationSnapshot {
  type: "generationSnapshot";
  requestId?: string;
  generations: LiveGeneration[];
  recoveredDrafts: Drafts[];
  resync?: boolean;
}

export interface ActivityChanged {
  type: "activity";
  requestId?: string;
  conversations: Activity[];
  maxConcurrent: number;
}

export interface Statuses {
  type: "statuses";
  requestId?: string;
  conversations: Summary[];
  changedElsewhere?: string[];
}

export interface TurnEnded {
  type: "turnEnded";
  requestId?: string;
  conversationId: string;
  title: string;
  status: "completed" | "cancelled" | "interrupted" | "error";
}

export interface Jobs {
  type: "jobs";
  requestId?: string;
  jobs: Job[];
}

export interface History {
  type: "history";
  requestId?: string;
  conversations: Summary[];
  total: number;
  problems?: string[];
}

export interface TrashListed {
  type: "trash";
  requestId?: string;
  entries: Trashed[];
}

export interface DroppedChanges {
  type: "droppedChanges";
  requestId?: string;
  messages: Message[];
}

export interface ConversationLoaded {
  type: "conversationLoaded";
  requestId?: string;
  conversation: Conversation;
  start: number;
  phase?: PhaseChanged;
  saved: boolean;
  withheldMode?: Mode;
  merging?: MergeProgress;
}

export interface ConversationExported {
  type: "conversationExported";
  requestId?: string;
  fileName: string;
  content: string;
}

export interface Imported {
  type: "imported";
  requestId?: string;
  conversations: number;
  problems: string[];
  notes?: ImportedSetting[];
}

export interface Changes {
  type: "changes";
  requestId?: string;
  files: NetChange[];
}

export interface UndoResult {
  type: "undoResult";
  reverted: string[];
  conflicts: string[];
  byCommand: string[];
  note?: string;
  requestId?: string;
}

export interface MergeResult {
  type: "mergeResult";
  status: "merged" | "conflict" | "check_failed" | "commit_failed" | "updated" | "undone" | "needs_revert";
  paths: string[];
  conflicts: string[];
  mergeId?: string;
  commit?: string;
  output?: string;
  note?: string;
  obstacle?: "in_the_way" | "unsaved" | "markers" | "changed_since";
  leftBehind?: string[];
  needsInstall?: boolean;
  requestId?: string;
}

export interface Checkout {
  type: "checkout";
  requestId?: string;
  folders: string[];
  changes: FileChange[];
  message: string;
  missing: string[];
}

export interface Skills {
  type: "skills";
  requestId?: string;
  skills: Skill[];
}

export interface PathCompletions {
  type: "pathCompletions";
  requestId?: string;
  paths: string[];
}

export interface FileAttached {
  type: "fileAttached";
  requestId?: string;
  attachment: Attachment;
}

export interface AttachmentsChecked {
  type: "attachmentsChecked";
  requestId?: string;
  lost: Attachment[];
}

export interface Image {
  type: "image";
  requestId?: string;
  id: string;
  mediaType: string;
  data: string;
}

export interface SettingsState {
  type: "settings";
  requestId?: string;
  settings: Settings;
  models: Record<string, ModelInfo>;
  key: KeyStatus;
  workspace: Binding;
  trusted: boolean;
  importable: number;
  banner?: string;
}

export interface Rules {
  type: "rules";
  requestId?: string;
  rules: Rule[];
}

export interface Statistics {
  type: "statistics";
  requestId?: string;
  supervisor: ActorStatistics;
}

export interface QueueChanged {
  type: "queueChanged";
  conversationId: string;
  queue: Prompt[];
}

export interface WaitingForSlot {
  type: "waitingForSlot";
  conversationId: string;
  awaitingUser: number;
}

export interface ConversationUpdated {
  type: "conversationUpdated";
  conversationId: string;
  at: number;
  title?: string;
  choices?: Choices;
  binding?: Binding;
}

export interface ConversationRewound {
  type: "conversationRewound";
  conversationId: string;
  generationId: string;
  trashId?: string;
}

export interface ConversationDeleted {
  type: "conversationDeleted";
  conversationId: string;
}

export interface UndoChanged {
  type: "undoChanged";
  conversationId: string;
  generationId: string;
  undone: boolean;
  paths: string[];
  inPart?: boolean;
  hunks?: string[];
}

export interface UndoWaiting {
  type: "undoWaiting";
  conversationId: string;
  holder: LockHolder;
  undoId?: string;
}

export interface CheckoutChanged {
  type: "checkoutChanged";
  conversationId: string;
  checkout?: CheckoutState;
}

export interface MergeProgress {
  type: "mergeProgress";
  conversationId: string;
  mergeId: string;
  phase: "waiting_turn" | "queued" | "checking" | "waiting_lock" | "landing" | "done";
  output?: string;
  report?: MergeReport;
  holder?: LockHolder;
}

export interface SaveStateChanged {
  type: "saveStateChanged";
  conversationId: string;
  saved: boolean;
  error?: string;
  cause?: Cause;
}

export interface GenerationAccepted {
  type: "generationAccepted";
  conversationId: string;
  generationId: string;
  clientRequestId: string;
  prompt: Message;
  answerId: string;
  settings: Choices;
}

export interface PhaseChanged {
  type: "generationPhase";
  conversationId: string;
  generationId: string;
  phase: Phase;
  detail?: string;
  holder?: LockHolder;
  spentUsd?: number;
}

export interface ToolOutput {
  type: "toolCallOutput";
  conversationId: string;
  generationId: string;
  toolCallId: string;
  content: string;
}

export interface ContextGathered {
  type: "contextGathered";
  conversationId: string;
  generationId: string;
  items: ContextItem[];
}

export interface Delta {
  type: "streamTimelineDelta";
  conversationId: string;
  generationId: string;
  eventId: string;
  eventType: "reasoning" | "content";
  content: string;
}

export interface Reset {
  type: "streamTimelineReset";
  conversationId: string;
  generationId: string;
  eventIds: string[];
}

export interface TextCut {
  type: "streamTimelineCut";
  conversationId: string;
  generationId: string;
  eventId: string;
}

export interface ToolGroupAdded {
  type: "streamTimelineToolGroup";
  conversationId: string;
  generationId: string;
  event: ToolGroup;
  toolCalls: ToolCall[];
}

export interface ConfirmationRequired {
  type: "toolCallConfirmationRequired";
  conversationId: string;
  generationId: string;
  toolCalls: Approval[];
}

export interface ToolCallMoved {
  type: "toolCallStatus";
  conversationId: string;
  generationId: string;
  toolCallId: string;
  status: "pending" | "running";
  access?: "read_only" | "confined" | "full";
}

export interface ToolCallResult {
  type: "toolCallResult";
  conversationId: string;
  generationId: string;
  toolCallId: string;
  toolName: string;
  status: "completed" | "rejected" | "cancelled" | "error";
  result: string;
  changes?: FileChange[];
  seen?: Record<string, string>;
  images?: Attachment[];
}

export interface UsageReported {
  type: "usageReported";
  conversationId: string;
  generationId: string;
  purpose: "primary" | "completion_review" | "progress_review" | "security_review" | "context_summary" | "vision_analysis" | "subagent";
  usage: Usage;
}

export interface NoticeAdded {
  type: "generationNotice";
  conversationId: string;
  generationId: string;
  notice: Notice;
}

export interface SubagentEvent {
  type: "subagentEvent";
  conversationId: string;
  generationId: string;
  subagentId: string;
  event: GenerationAccepted | PhaseChanged | ToolOutput | ContextGathered | Delta | Reset | TextCut | ToolGroupAdded | ConfirmationRequired | ToolCallMoved | ToolCallResult | UsageReported | NoticeAdded | StreamDone | StreamError;
}

export interface StreamDone {
  type: "streamDone";
  conversationId: string;
  generationId: string;
  status: "completed" | "cancelled" | "interrupted";
  at: number;
  reason?: "user_cancelled" | "steered" | "shutdown" | "deleted" | "workspace_changed" | "history_transition";
  saved: boolean;
  output?: string;
}

export interface StreamError {
  type: "streamError";
  conversationId: string;
  generationId: string;
  error: string;
  code: FailureCode;
  at: number;
  saved: boolean;
  cause?: Cause;
}

export interface WorkspaceOpened {
  type: "workspaceOpened";
  folders: string[];
  trusted: boolean;
}

export interface EditorFocused {
  type: "editorFocused";
  path?: string;
  selection?: string;
  startLine: number;
  endLine: number;
}

export interface DocumentsOpened {
  type: "documentsOpened";
  documents: OpenDocument[];
}

export interface DocumentSaved {
  type: "documentSaved";
  path: string;
}

export interface SecretsChanged {
  type: "secretsChanged";
}

export interface ResolvePath {
  type: "resolvePath";
  id: string;
  shown: string;
  conversationId?: string;
}

export interface NamePath {
  type: "namePath";
  id: string;
  path: string;
  conversationId?: string;
}

export interface EditorAnswer {
  type: "editorAnswer";
  id: string;
  text?: string;
  error?: string;
}

export interface EditorReady {
  type: "editorReady";
}

export interface GetUnsavedText {
  type: "getUnsavedText";
  id: string;
  path: string;
}

export interface GetDiagnostics {
  type: "getDiagnostics";
  id: string;
  path: string;
}

export interface GetSecret {
  type: "getSecret";
  id: string;
  origin: string;
}

export interface SetSecret {
  type: "setSecret";
  id: string;
  origin: string;
  key?: string;
}

export interface OpenTerminal {
  type: "openTerminal";
  id: string;
  title: string;
  cwd: string;
  argv: string[];
}

export interface CloseTerminal {
  type: "closeTerminal";
  id: string;
}

export interface Text {
  id: string;
  type: "reasoning" | "content";
  content: string;
  cut?: boolean;
}

export interface ToolGroup {
  type: "tool-group";
  id: string;
  round: number;
  toolCallIds: string[];
}

export interface Attachment {
  kind: "image" | "snapshot" | "path";
  name: string;
  id?: string;
  mediaType?: string;
  size: number;
  startLine?: number;
  endLine?: number;
  text?: string;
  location?: string;
}

export interface Choices {
  model?: string;
  effort?: Effort;
  mode?: Mode;
}

export interface Cause {
  code: string;
  values: Record<string, string>;
}

export interface LiveGeneration {
  conversationId: string;
  generationId: string;
  clientRequestId: string;
  prompt: Message;
  answer: Message;
  phase: PhaseChanged | null;
  queue: Prompt[];
}

export interface Drafts {
  conversationId: string;
  messages: Prompt[];
}

export interface Activity {
  conversationId: string;
  title: string;
  state: "queued" | "running" | "waiting_lock" | "waiting_user";
  generationId?: string;
  holder?: LockHolder;
}

export interface Summary {
  id: string;
  title: string;
  updatedAt: number;
  workspaceUri: string;
  workspaceName: string;
  status: "idle" | "queued" | "running" | "waiting_lock" | "waiting_user" | "elsewhere" | "held" | "ready_to_merge" | "merging" | "completed" | "error" | "interrupted";
  excerpt?: string;
  unmerged?: Unmerged;
}

export interface Job {
  id: string;
  conversationId: string;
  command: string;
  startedAt: number;
  running: boolean;
  exitCode?: number;
}

export interface Trashed {
  conversation: Summary;
  trashedAt: number;
  rewoundFrom?: string;
}

export interface Message {
  id: string;
  role: "user" | "assistant" | "error" | "tool" | "context";
  content: string;
  createdAt: number;
  generationId?: string;
  clientRequestId?: string;
  attachments?: Attachment[];
  task?: "guide" | "continue" | "compact";
  sourceGenerationId?: string;
  generationStatus?: GenerationStatus;
  generationStopReason?: "user_cancelled" | "steered" | "shutdown" | "deleted" | "workspace_changed" | "history_transition";
  error?: string;
  errorCode?: FailureCode;
  timeline: TimelineEvent[];
  toolCalls: ToolCall[];
  context?: ContextItem[];
  notices?: Notice[];
  usage?: Usage;
  undone?: boolean;
  transcript: Entry[];
  errorCause?: Cause;
  planned?: boolean;
  subagents?: Message[];
}

export interface Conversation {
  id: string;
  title: string;
  createdAt: number;
  updatedAt: number;
  model: string;
  workspaceUri: string;
  workspaceBinding: Binding;
  schemaVersion: number;
  workspaceRebindings?: Rebinding[];
  choices: Choices;
  private?: boolean;
  usage: Usage;
  contextTokens: number;
  queue: Prompt[];
  allowed?: string[];
  notes?: string[];
  messages: Message[];
  dropped?: DroppedTurn[];
  unread?: "completed" | "error" | "interrupted";
  lastMode?: Mode;
  checkout?: CheckoutState;
}

export interface ImportedSetting {
  code: "mode" | "baseUrl" | "history";
  value: string;
  text: string;
}

export interface NetChange {
  path: string;
  kind: "created" | "modified" | "deleted";
  state: "applied" | "partly" | "reverted" | "superseded";
  lines?: LineDiff;
  hunks?: HunkState[];
  basis: "net" | "mixed" | "edits";
  byCommand?: boolean;
  diff?: string;
}

export interface FileChange {
  path: string;
  kind: "created" | "modified" | "deleted";
  lines?: LineDiff;
  byCommand?: boolean;
  diff?: string;
}

export interface Skill {
  name: string;
  description: string;
  argumentHint?: string;
}

export interface Settings {
  baseUrl: string;
  model: string;
  effort: Effort;
  mode: Mode;
  maxConcurrent: number;
  outputReserve?: number;
  spendingLimitUsd?: number;
  autoContext: boolean;
  searchEngine: "searxng" | "deepseek" | "off";
  searxngUrl: string;
  language: "auto" | "en" | "es" | "zh";
  models: Record<string, ModelInfo>;
  mcpServers: Record<string, McpServer>;
  sandbox: "auto" | "on" | "off";
  isolated?: boolean;
  checkoutsMaxGb: number;
  checkoutSetup: Record<string, string>;
  hooks: Record<string, HookGroup[]>;
}

export interface ModelInfo {
  contextWindow: number;
  maxOutput: number;
  vision?: boolean;
  prices?: Prices;
  fields?: Record<string, unknown>;
  fieldsByEffort?: Record<string, Record<string, unknown>>;
  headers?: Record<string, string>;
  headersFor?: string;
}

export interface KeyStatus {
  source: "none" | "host" | "environment" | "keyring" | "editor" | "memory";
  masked?: string;
}

export interface Binding {
  uri: string;
  name: string;
  revision: string;
  folders: Folder[];
  capabilities: Capabilities;
  schemaVersion: number;
  checkout?: string;
}

export interface Rule {
  id: string;
  keptFor: "conversation" | "workspace";
  covers: Coverage;
}

export interface ActorStatistics {
  kind: string;
  name: string;
  state: string;
  mailbox: number;
  handled: number;
  restarts: number;
  children: ActorStatistics[];
}

export interface Prompt {
  clientRequestId: string;
  text: string;
  queuedAt: number;
  attachments?: Attachment[];
  task?: "guide" | "continue" | "compact";
  sourceGenerationId?: string;
  held?: boolean;
  timeoutSeconds?: number;
  budgetUsd?: number;
  replacing?: string;
  lastGenerationId?: string;
  editing?: boolean;
  maxRounds?: number;
  outputSchema?: string;
}

export interface LockHolder {
  conversationId: string;
  generationId: string;
  activity: string;
  since: number;
  pid?: number;
}

export interface CheckoutState {
  unmerged: Unmerged;
  conflicts?: string[];
  merges?: Merge[];
}

export interface MergeReport {
  status: "merged" | "conflict" | "check_failed" | "commit_failed" | "updated" | "undone" | "needs_revert";
  paths: string[];
  conflicts: string[];
  mergeId?: string;
  commit?: string;
  output?: string;
  note?: string;
  obstacle?: "in_the_way" | "unsaved" | "markers" | "changed_since";
  leftBehind?: string[];
  needsInstall?: boolean;
}

export interface ContextItem {
  kind: "instructions" | "editor" | "selection" | "git" | "file" | "folder" | "snapshot" | "skills";
  label: string;
  tokens: number;
  status: "included" | "cut" | "omitted";
  note?: string;
}

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  arguments: string;
  round: number;
  status: ToolStatus;
  question?: Question;
  output?: string;
  result?: string;
  isError?: boolean;
  changes?: FileChange[];
  seen?: Record<string, string>;
  kind?: "read" | "list" | "find" | "search" | "create" | "edit" | "move" | "delete" | "execute" | "job" | "web_search" | "fetch" | "consult" | "delegate" | "todo";
  subject?: string;
  access?: "read_only" | "confined" | "full";
}

export interface Approval {
  preview: Preview;
  canAlwaysAllow?: boolean;
  risk?: "routine" | "elevated" | "critical";
  reason?: string;
  scopes?: Coverage[];
  conversationOnly?: boolean;
  cause?: Cause;
  id: string;
  function: Function;
  subagentId?: string;
}

export interface Usage {
  requests: number;
  inputTokens: number;
  cacheHitTokens: number;
  outputTokens: number;
  reasoningTokens: number;
  costUsd: number;
}

export interface Notice {
  code: "compacted" | "trimmed" | "nudged" | "advised" | "undo_unavailable" | "mcp_unavailable" | "settings_problem" | "sandbox_unavailable" | "hook" | "sent_back" | "review_failed";
  text: string;
  cause?: Cause;
}

export interface OpenDocument {
  path: string;
  dirty: boolean;
  encoding: string;
}

export interface Unmerged {
  files: number;
  added: number;
  removed: number;
}

export interface Entry {
  role: "user" | "assistant" | "tool";
  content: string;
  reasoning?: string;
  calls?: Call[];
  callId?: string;
  attachments?: Attachment[];
  sources?: Record<string, string>;
  keeps?: number;
  reasoningDetails?: ReasoningDetails;
}

export interface Rebinding {
  fromWorkspaceUri: string;
  toWorkspaceUri: string;
  at: number;
}

export interface DroppedTurn {
  generationId: string;
  clientRequestId: string;
  trashId: string;
  changedFiles?: boolean;
  undone?: boolean;
}

export interface LineDiff {
  hunks: DiffHunk[];
  added: number;
  removed: number;
  oldPath?: string;
  newPath?: string;
  cut?: boolean;
  newLength?: number;
}

export interface HunkState {
  id: string;
  state: "applied" | "partly" | "reverted" | "superseded";
}

export interface McpServer {
  command?: string;
  args?: string[];
  env: Record<string, string>;
  url?: string;
  headers: Record<string, string>;
  readOnly?: boolean;
  readOnlyTools?: string[];
  disabled?: boolean;
  enabledTools?: string[];
  disabledTools?: string[];
}

export interface HookGroup {
  hooks: HookCommand[];
  matcher?: string;
}

export interface Prices {
  cacheHit: number;
  cacheMiss: number;
  output: number;
  offPeakFactor: number;
}

export interface Folder {
  uri: string;
  name: string;
  alias: string;
  scheme: string;
}

export interface Capabilities {
  files: boolean;
  search: boolean;
  git: boolean;
  terminal: boolean;
}

export interface Coverage {
  scope: "words" | "exact" | "edits" | "tool";
  description: string;
  subjects?: string[];
  cwd?: string;
  job?: boolean;
}

export interface Merge {
  id: string;
  at: number;
  files: number;
  commit?: string;
  undone?: boolean;
}

export interface Question {
  preview: Preview;
  canAlwaysAllow?: boolean;
  risk?: "routine" | "elevated" | "critical";
  reason?: string;
  scopes?: Coverage[];
  conversationOnly?: boolean;
  cause?: Cause;
}

export interface Preview {
  title: string;
  lines?: LineDiff;
  command?: string;
  cwd?: string;
  note?: string;
  diff?: string;
}

export interface Function {
  name: string;
  arguments: string;
}

export interface Call {
  id: string;
  name: string;
  arguments: string;
}

export interface ReasoningDetails {
  text: string;
  digest: string;
}

export interface DiffHunk {
  oldStart: number;
  newStart: number;
  runs: LineRun[];
}

export interface HookCommand {
  command: string;
  timeout: number;
}

export interface LineRun {
  kind: "same" | "removed" | "added";
  text: string;
}
