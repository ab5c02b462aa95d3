// The page's design system. Its styles are in ui/styles.
export * from "./Button";
export * from "./Copy";
export * from "./Dialog";
export * from "./Feedback";
export * from "./Fields";
export * from "./files";
export * from "./format";
export * from "./Icon";
export * from "./LongTable";
export * from "./Menu";
export * from "./NameDialog";
export * from "./Placeholder";
export * from "./Toasts";
export * from "./theme";
export * from "./use-rows";
export * from "./use-size";
export * from "./use-task";
