type Point = [number, number];
type Polygon = Point[];
/** Left, top, right and bottom, in fractions of the plate. */
type Corners = [number, number, number, number];

interface Light {
  shadow_direction: number;
  shadow_softness: number;
}

/** All that the editor shows. */
interface Arrangement {
  box: Corners;
  view: number;
  light: Light;
  keep_out: Polygon[];
  in_front: Polygon[];
}

/** What the artist has changed. */
type Edit = Partial<Omit<Arrangement, "light">> & { light?: Partial<Light> };

interface Opening {
  token: string;
  title: string;
  size: Point;
  views: { name: string; aspect: number }[];
  spans: number[][] | null;
  notes: string[];
  base: Arrangement;
  edit: Edit;
}

type Verdict = "approve" | "reject" | null;

/** One picture of a job. */
interface Entry {
  name: string;
  drawing: string;
  product: string;
  background: string;
  plate: string;
  picture: string | null;
  thumbnail: string;
  preview: string;
  reference: string;
  doubts: string[];
  kinds: string[];
  labels: string[];
  failed: boolean;
  approved: boolean;
  rejected: boolean;
  due: boolean;
  row: Record<string, string | number>;
}

/** Where a sheet's verdicts go: to the server, or to a table that the user saves. */
interface Judge {
  verdictOf(entry: Entry): Verdict;
  decide(entries: Entry[], verdict: Verdict): void;
  edit?(entry: Entry): void;
}

/** What a loader's widget names. */
type Wanted = "pictures" | "folder" | "table";

/** ComfyUI's own objects, which have no types here. */
// biome-ignore lint/suspicious/noExplicitAny: see above.
type Host = any;

declare module "*/scripts/app.js" {
  export const app: Host;
}
declare module "*/scripts/api.js" {
  export const api: Host;
}
