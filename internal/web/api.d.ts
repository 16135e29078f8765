// The parts of package api that the dashboard reads. Only the type check uses this file.

type Labels = Record<string, string>;
type Resources = Record<string, string>;

interface List<T> { revision: number; items: T[]; waiting?: T[]; stopping?: T[] }

interface Status {
  cluster: string; server: string; leader: string; term: number; revision: number;
  quorum: boolean; canLose: number; brake: boolean; peers: Peer[];
}
interface Peer { name: string; address: string; role: string; voter: boolean; healthy: boolean; lag: number; version: string; error?: string }

interface HostSide { labels?: Labels; requireAny?: string[]; taints?: string[]; resources?: Resources }
interface Host extends HostSide {
  name: string; labels: Labels; availability: string; agentless?: boolean; merge?: boolean; removeLabels?: string[]; stack?: string;
  status: {
    state: string; since: string; facts: Labels; used?: Resources; placements: number; heldFor?: string;
    reported: HostSide; declared: HostSide; edits?: Record<string, string | null>; overridden: string[];
    blockers?: { workload: string; displayName?: string; replica: number; message: string; displayMessage?: string; reasons?: Reason[] }[];
  };
}

interface Workload {
  name: string; labels?: Labels; replicas?: number; perHost?: boolean; resources?: Resources; ports?: string[];
  maxPer?: Record<string, number>; rules?: Rule[]; tolerations?: string[]; spreadBy?: string[]; strategy?: string;
  priority?: number; moveAfter?: string; handover?: string; ttl?: string; stack?: string; autoPorts?: string[];
  displayName?: string; fixed?: boolean; foundOn?: string;
  team?: string; group?: { name: string; size: number }; whenFull?: string; stayOnDrain?: boolean; maxSkew?: Record<string, number>;
  status: {
    placed: number; pending: number; unreachable?: number; serving?: number; done?: number; failed?: number;
    rollout?: { state: string }; placements?: Placement[];
    reasons?: Reason[]; holds?: string[];
  };
}
interface Rule {
  host?: string; near?: string; apart?: string; spread?: string; maxSkew?: number; minDomains?: number;
  among?: string; amongTolerated?: boolean; orFirst?: boolean; orUnlabelled?: boolean;
  by?: string; soft?: boolean; weight?: number; ignoreCase?: boolean;
}
interface Placement { id: number; workload: string; displayName?: string; replica: number; host: string; state: string; since: string; ports?: string[]; health?: string }
interface Verdict { host: string; fits: boolean; rank?: number; failures?: Reason[] }

interface Change {
  type: string; reason: string; message?: string;
  placement?: Placement; from?: Placement; host?: Host; workload?: Workload; team?: { name: string }; token?: { name: string };
}
interface Revision { revision: number; time: string; actor: string; events?: Change[] }
interface Move extends Change { time: string; actor: string }
interface Reason { code: string; message: string; displayMessage?: string }
