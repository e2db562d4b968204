/* One running copy of the model. Instances are independent; each serves one host thread at a time. */
typedef struct NAME_instance NAME_instance;

/* A host's parallel loop: it calls task(data, i) once for each i from 0 to count - 1, and returns when all have. */
typedef void (*NAME_parallel_for)(void *context, int count, void (*task)(void *data, int index), void *data);
