/* The description of a variable. It belongs to the instance, and later versions may add fields at its end. */
typedef struct NAME_variable {
    const char *name;     /* in full, as UTF-8 */
    const char *units;    /* empty if none are declared */
    int kind;             /* NAME_STATE, NAME_PARAMETER, NAME_FORCING or NAME_OBSERVED */
    int rank;             /* 0 for a scalar */
    const int64_t *shape; /* `rank` extents, first index fastest */
    size_t count;         /* their product */
    ptrdiff_t offset;     /* where its block starts in the state; -1 if it is no state */
} NAME_variable;
