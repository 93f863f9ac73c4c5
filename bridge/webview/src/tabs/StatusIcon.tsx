import {
  AppWindow,
  CircleAlert,
  CircleCheck,
  CirclePause,
  Clock,
  GitMerge,
  Hand,
  Lock,
  MessageSquare,
  Unplug,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Status } from "../state/status";

const ICONS: Record<Status, ReactNode> = {
  idle: <MessageSquare className="muted" />,
  running: <span className="spinner" />,
  queued: <Clock className="muted" />,
  waiting_lock: <Lock className="muted" />,
  waiting_user: <Hand className="warning" />,
  elsewhere: <AppWindow className="muted" />,
  held: <CirclePause className="warning" />,
  ready_to_merge: <GitMerge className="success" />,
  merging: <span className="spinner" />,
  completed: <CircleCheck className="success" />,
  error: <CircleAlert className="danger" />,
  interrupted: <Unplug className="warning" />,
};

export const StatusIcon = ({ status }: { status: Status }) => ICONS[status];
