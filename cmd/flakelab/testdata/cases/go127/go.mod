module cases/go127

go 1.27
