package bridge

import (
	"context"
	"errors"
	"maps"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/glue"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"

	"lakesql/catalog/internal/metastore"
)

// OpenGlue returns the Glue catalog that AWS's standard configuration leads to.
func OpenGlue(ctx context.Context, options metastore.Options) (*Store, error) {
	if options.URI != "glue:" && options.URI != "glue://" {
		return nil, errors.New("Glue's URI is just glue:, and its properties say which catalog is meant")
	} else if err := metastore.CheckProperties(options.Properties, []string{glue.CatalogIdKey, glue.Region, glue.Endpoint, "glue.profile-name", glue.SkipArchive}); err != nil {
		return nil, err
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(options.Properties[glue.Region]),
		config.WithBaseEndpoint(options.Properties[glue.Endpoint]), config.WithSharedConfigProfile(options.Properties["glue.profile-name"]))
	if err != nil {
		return nil, err
	}
	properties := iceberg.Properties{}
	maps.Copy(properties, options.Properties)
	catalog, err := glue.NewCatalog(glue.WithAwsConfig(settings), glue.WithAwsProperties(glue.AwsProperties(properties)))
	if err != nil {
		return nil, err
	}
	return newStore(options, glueBackEnd{catalog}), nil
}

type glueBackEnd struct{ catalog *glue.Catalog }

func (g glueBackEnd) use(_ context.Context, work func(library) error) error { return work(g.catalog) }

func (glueBackEnd) isRefusal(err error) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return false
	}
	switch answer.ErrorCode() {
	case "AccessDeniedException", "EntityNotFoundException", "InvalidInputException", "ValidationException", "ResourceNumberLimitExceededException":
		return true
	}
	return false
}

func (g glueBackEnd) close() error { return g.catalog.Close() }
